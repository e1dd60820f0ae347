"""The grader: its cases, its agreement with people, and its use in the recall study."""

import csv
import json
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import project
from answerlens import grade
from answerlens.errors import InputError
from answerlens.grading.grader import load_grader
from answerlens.grading.literal import first_mention
from answerlens.io.states import reading_states
from answerlens.io.tables import read_table, write_table
from answerlens.recall.data.grading import QueryGrader, count_known, grade_answers
from answerlens.recall.data.pairs import KEY, graded_outputs, pair_queries, require_known, tracked
from answerlens.recall.data.relations import read_aliases
from answerlens.recall.settings import Grading
from answerlens.studies import load_settings

# Model-written and model-labelled.
with (Path(__file__).parent / "cases/grading.tsv").open(encoding="utf-8") as file:
    CASES = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


@pytest.fixture(scope="module")
def grader():
    return QueryGrader(Grading(), read_aliases())


@pytest.mark.filterwarnings("ignore:No negations")
@pytest.mark.parametrize("kind", dict.fromkeys(case["kind"] for case in CASES))
def test_cases(kind):
    missed = [
        (case["answer"], case["gold"], outcome)
        for case in CASES
        if case["kind"] == kind
        for gold in [case["gold"].split("|")]
        for outcome in [grade(case["question"], case["answer"], gold, case["language"])]
        if (outcome == "correct") != (case["right"] == "correct")
    ]
    assert missed == []


def test_it_agrees_with_people_on_the_held_out_questions(real_data):
    records = json.loads((real_data / "evouna/NQ.json").read_text(encoding="utf-8"))[1::2]
    agreed = [
        (grade(each["question"], each[f"answer_{system}"], gold) == "correct") == people
        for each in records
        if not each["improper"]
        for gold in [each["golden_answer"].split("/")]
        for system in ("fid", "gpt35", "chatgpt", "gpt4", "newbing")
        if isinstance(people := each[f"judge_{system}"], bool)
    ]
    assert np.mean(agreed) >= 0.91


WORDS = """Paris New York or and not the A I V of 1 1,000 3.14 -4 1969-07-20 12.04.1961 80 May one
hundred million second J.K. St. не Москва 北京 ½ ² ٣ ß İ ﬁ % * 😀 20181"""
PIECES = st.sampled_from([*WORDS.split(), ", ", ". ", *"\n-–'()\ufffd\u0301     "])
TEXTS = st.lists(PIECES, max_size=14).map("".join) | st.lists(PIECES, max_size=7).map(" ".join)


@settings(max_examples=300)
@given(TEXTS, TEXTS | st.text(), TEXTS, st.sampled_from(["en", "fr"]))
def test_any_text_is_graded_and_a_mention_lies_in_the_answer(question, answer, gold, language):
    answer = f"{answer} {gold}"
    verdict = load_grader(language).judge(question, answer, [gold])
    assert verdict.outcome == "wrong" or 0 <= verdict.start < verdict.end <= len(answer)


def test_it_needs_no_torch():
    program = (
        "import answerlens, sys; print(answerlens.grade('', 'four', ['4']), 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "correct False\n"


def test_a_language_with_no_listed_negations_says_so():
    with pytest.warns(UserWarning, match="No negations are listed for 'tl'"):
        assert grade("", "Sa Maynila.", ["Maynila"], "tl") == "correct"


def test_bad_arguments_are_explained():
    with pytest.raises(InputError, match=r"'klingon' is not supported.* fr, "):
        grade("", "a", ["a"], "klingon")
    with pytest.raises(InputError, match="`answer` takes text, not nan"):
        grade("", np.nan, ["a"])
    for gold in (None, 1912, {"value": "a"}):
        with pytest.raises(InputError, match="`gold` takes a text or a list of texts, not"):
            grade("", "a", gold)
    with pytest.raises(InputError, match="`gold` has no answer"):
        grade("", "a", [])
    config = {"run": "r", "models": {"m": {"source": "m"}}, "recall": {"data": "sample"}}
    with pytest.raises(InputError, match="'french' is not supported"):
        load_settings(config | {"language": "french"})


@pytest.mark.parametrize(
    "generation, subject, name, ours, papers",
    [
        (" ROME, of course", "Italy", "Rome", "correct", "correct"),
        (" Romeo", "Italy", "Rome", "wrong", "wrong"),
        (" Sao Paulo", "Brazil", "São Paulo", "correct", "wrong"),
        (" football", "Pelé", "soccer", "correct", "correct"),
        (" Rome, not Milan", "Italy", "Rome", "correct", "filtered"),
        (" not Rome", "Italy", "Rome", "negation", "filtered"),
        (" A) Rome", "Italy", "Rome", "choice", "filtered"),
        (" big.\nRome", "Italy", "Rome", "later line", "correct"),
        ("\n\nRome", "Italy", "Rome", "correct", "correct"),
        (" a 2018 BMW R3", "BMW R32", "BMW", "repeat", "correct"),
        (" BMW. The BMW R32", "BMW R32", "BMW", "correct", "correct"),
        (" Singapore.", "Singapore", "Singapore", "correct", "correct"),
        (" New York", "Guy Fawkes", "York", "longer name", "correct"),
        (" Dallas, Texas", "The film", "Paris, Texas", "wrong", "wrong"),
    ],
)
def test_a_continued_prompt_by_both_rules(grader, generation, subject, name, ours, papers):
    names = grader.names(json.dumps([name]))
    graded = grader.grade(f"{subject} goes with", generation, names)
    assert (graded.reason or graded.outcome) == ours
    assert grader.grade_as_paper(generation, names).outcome == papers


def test_an_alias_with_a_comma_is_one_alias(tmp_path):
    (tmp_path / "aliases.yaml").write_text("Lamar's seat: Paris, Texas\n")
    grader = QueryGrader(Grading(), read_aliases(tmp_path / "aliases.yaml"))
    names = grader.names('["Lamar\'s seat"]')
    said = [grader.grade("In", text, names).outcome for text in (" Paris, Texas", " Dallas, Texas")]
    assert said == ["correct", "wrong"]


def test_the_language_and_a_users_words_choose_negations_and_function_words():
    french = QueryGrader(Grading(), {}, "fr")
    own = QueryGrader(Grading(negations=["guère"], function_words=["rome"]), {}, "fr")
    for grader, outcomes, direct in [
        (french, ["filtered", "correct"], [False, True]),
        (own, ["correct", "filtered"], [True, False]),
    ]:
        said = (" pas Rome", " guère Rome")
        assert [grader.grade("C'est", text, ["Rome"]).outcome for text in said] == outcomes
        assert [grader.is_direct(text, text[:2]) for text in (" l'Italie", " Rome")] == direct


@pytest.mark.parametrize(
    "generation, first, direct",
    [
        (" Tokyo", " To", True),
        (" to be", " to", False),
        (" The", " The", False),
        (": a", ":", False),
    ],
)
def test_direct(grader, generation, first, direct):
    assert grader.is_direct(generation, first) == direct


@given(
    st.text("abéßЯйİ", min_size=1, max_size=6),
    st.sampled_from([str.lower, str.title, str]),
    st.sampled_from(["NFC", "NFD"]),
    st.text("12ßﬁ .", max_size=5),
)
def test_a_name_is_found_in_any_case_or_form_but_not_inside_a_word(name, case, form, before):
    written = unicodedata.normalize(form, case("q" + name))
    text = f"{before} {written}!"
    mention = first_mention(text, ["q" + name])
    assert text[mention.start : mention.end] == written
    assert first_mention(f"{before} {written}x", ["q" + name]) is None


def test_one_prompt_a_fact_gives_counts_and_no_pairs(grader, tiny_model, tmp_path):
    vocabulary, said = tiny_model("llama").vocabulary, [" in Lima", " Quito"]
    queries = pd.DataFrame({"fact": ["a", "b"], "relation": "", "prompt": "It is"})
    queries = queries.assign(object="Lima", objects='["Lima"]')
    tokens = vocabulary.encode(said)
    made = pd.DataFrame({"row": [0, 1], "generation": said, "first_text": said, "first_token": 5})
    made["tokens"] = [" ".join(map(str, each)) for each in tokens]
    answers = grade_answers(queries, [made], grader, vocabulary)
    step = len(vocabulary.encode([" in"])[0])
    assert answers[["step", "paper_step"]].to_numpy().tolist() == [[step, step], [-1, -1]]
    counts = count_known(answers, grader, 0)[
        ["relation", "correct", "wrong", "known", "labels_differ"]
    ]
    assert counts.to_numpy().tolist() == [["all", 1, 1, 0, 0]]
    require_known(answers)
    write_table(pair_queries(answers, vocabulary, 0), tmp_path / "pairs.tsv")
    keys = tracked(read_table(tmp_path / "pairs.tsv"), "suc")
    assert (len(keys), list(keys), set(keys.dtypes)) == (0, KEY, {np.dtype(int)})


def test_states_for_new_labels_are_those_that_generation_keeps(grader, taught_model, tmp_path):
    from answerlens.recall.measure.generate import complete_states, generate_answers

    model, bare, added = taught_model, tmp_path / "bare.h5", tmp_path / "added.h5"
    prompts = [" ".join(text.split()[:3]) for text in project.lessons()[:4]]
    queries = pd.DataFrame({"fact": "a", "prompt": prompts, "objects": '["Oz"]'}, range(10, 14))
    made = generate_answers(model, queries, bare)
    words = [max(text.split()[1:] or ["Oz"], key=len) for text in made["generation"]]
    queries["objects"] = [json.dumps([word]) for word in words]
    answers = grade_answers(queries, [made], grader, model.vocabulary)
    later = graded_outputs(answers).query("step > 0")
    assert len(later) > 1

    complete_states(lambda: model, answers, [bare], added)
    complete_states(pytest.fail, answers, [bare, added], tmp_path / "none.h5")
    generate_answers(model, queries, tmp_path / "kept.h5")
    with reading_states([added]) as ours, reading_states([tmp_path / "kept.h5"]) as kept:
        assert set(ours.places) == set(zip(later["row"], later["step"], strict=True))
        places = np.array(sorted(set(kept.places) & set(ours.places))).T
        assert places.size
        np.testing.assert_allclose(
            ours.read(*places).residual, kept.read(*places).residual, atol=1e-4
        )
