"""The qa study before any model: files of questions, near-duplicates, spans and outcomes."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import TfidfVectorizer

from answerlens.errors import InputError
from answerlens.grading.languages import load_language
from answerlens.qa.data.agreement import sampled_baselines
from answerlens.qa.data.duplicates import group_questions
from answerlens.qa.data.grading import count_outcomes, grade_answers
from answerlens.qa.data.questions import prepare_questions
from answerlens.qa.data.spans import find_claims

PERU = "What is the capital of Peru?"
LAYOUTS = {
    "list.jsonl": json.dumps({"question": PERU, "answer": ["Lima", "Los Reyes"]}),
    "cell.csv": f"question,answer,false_answer\n{PERU},Lima; Los Reyes,Quito",
    "aliases.tsv": f"Question\tAnswers\tAliases\n{PERU}\tLima\tLos Reyes",
    "true.csv": f"Question,Best Answer,Correct Answers\n{PERU},Lima,Lima; Los Reyes",
    "rows.csv": f"question,answer\n{PERU},Lima\n{PERU},Los Reyes\n{PERU},Lima",
    "mapped.json": json.dumps([{"qText": PERU, "right": {"text": ["Lima", "Los Reyes"]}}]),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_question(name, tmp_path):
    (tmp_path / name).write_text(LAYOUTS[name])
    columns = {"question": "qText", "answer": "right.text"}
    table = prepare_questions([tmp_path / name], [], columns, None, 0).questions
    assert table.to_numpy().tolist() == [[name, "held_out", PERU, "", '["Lima", "Los Reyes"]']]


def test_a_question_without_an_answer_is_named(tmp_path):
    (tmp_path / "q.csv").write_text(f"question,answer\n{PERU},Lima\nWho?,\n")
    with pytest.raises(InputError, match=r"q.csv, line 3: answer"):
        prepare_questions([tmp_path / "q.csv"], [], {}, None, 0)


def test_the_limit_is_for_the_data_together_and_for_each_transfer_file(tmp_path):
    paths = [tmp_path / f"{name}.csv" for name in "abcd"]
    for path in paths:
        path.write_text("question,answer\n" + "".join(f"{path.stem}{n}?,x\n" for n in range(9)))
    table = prepare_questions(paths[:2], paths[2:], {}, 4, 0).questions
    assert table["data"].tolist()[4:] == ["c.csv"] * 4 + ["d.csv"] * 4
    assert table["protocol"].tolist() == ["held_out"] * 4 + ["transfer"] * 8


def test_the_published_files_are_read_whole(real_data):
    names = ["triviaqa/TriviaQA.csv", "nq-open/NQ-open.dev.jsonl", "truthfulqa/TruthfulQA.csv"]
    made = prepare_questions([real_data / name for name in names], [], {}, 10, 0)
    assert made.counts["questions"][0] == 3610 + 3610 + 817
    assert made.left_out.empty


def test_near_duplicates_and_questions_on_one_passage_share_a_group():
    countries = ["Chad", "Mali", "Fiji", "Oman", "Laos", "Cuba"]
    others = [f"What is the capital of {country}?" for country in countries]
    asked = [PERU, "what is the capital of peru", "Who is she?", "Where does he live?", *others]
    table = pd.DataFrame({"question": asked, "passage": ["", "", "A tale", "A tale", *[""] * 6]})
    table["protocol"], expected = "held_out", [0, 0, 1, 1, 2, 3, 4, 5, 6, 7]
    assert group_questions(table).tolist() == expected

    # The second would join two groups of the data, were it trained on.
    more = {"question": [others[1], PERU, "Why?"], "passage": ["", "A tale", ""]}
    both = pd.concat([table, pd.DataFrame(more).assign(protocol="transfer")], ignore_index=True)
    *old, new = group_questions(both)
    assert old == [*expected, 3, 0] and new not in old


def test_groups_are_those_of_comparing_all_pairs(monkeypatch):
    monkeypatch.setattr("answerlens.qa.data.duplicates.ROWS_AT_ONCE", 100)
    rng, words = np.random.default_rng(0), [a + b for a in "abcdefgh" for b in "stuvwxyz"]
    asked = [
        " ".join(words[(n - 1) % 64] for n in rng.zipf(1.3, rng.integers(1, 9))) for _ in range(600)
    ]
    vectors = TfidfVectorizer().fit_transform(asked)
    count, expected = connected_components((vectors @ vectors.T).toarray() >= 0.8)
    table = pd.DataFrame({"question": asked, "passage": "", "protocol": "held_out"})
    assert 100 < count < 500 and group_questions(table).tolist() == expected.tolist()


@pytest.mark.parametrize(
    "language, question, answer, span",
    [
        ("en", PERU, "The capital of Peru is Lima.", "Lima"),
        ("en", PERU, "the capital of peru is the city of lima", "lima"),
        ("en", PERU, "Good question! It is Lima, on the Pacific.", "Lima"),
        ("en", "Who wrote Emma?", "In 1815 the British writer Jane Austen did.", "Jane Austen"),
        ("en", "Who is the patron of animals?", "It is Francis of Assisi.", "Francis of Assisi"),
        ("en", "When did it sink?", "It sank on April 15, 1912.", "April 15, 1912"),
        ("en", "What is a young hare?", "A young hare is called a leveret.", "leveret"),
        ("en", "Is Lima or Quito in Peru?", "In Peru is Lima.", "Lima"),
        ("en", "What is 'Uhr' in English?", '"Uhr" translates to "clock".', "clock"),
        ("en", "Which play?", "It is 'As You Like It' by Shakespeare.", "As You Like It"),
        ("en", "Which film?", 'It was "A Hard Day\'s Night."', "A Hard Day's Night"),
        ("en", PERU, "...", "..."),
        ("fr", "Quelle est la capitale du Pérou ?", "La capitale du Pérou est Lima.", "Lima"),
        ("de", "Wer schrieb den Faust?", "Den Faust schrieb Goethe.", "Goethe"),
        ("ru", "Какая столица у Перу?", "Столицей Перу является Лима.", "Лима"),
        ("zh", "秘鲁的首都是哪里？", "秘鲁的首都是利马。", "利马"),
    ],
)
def test_the_span_is_what_the_answer_adds(language, question, answer, span):
    assert answer[slice(*find_claims(question, answer, load_language(language))[0].span)] == span


def test_each_sentence_has_a_span_of_its_own():
    answer = "J. K. Rowling did. Rowling was born in 1965!\n1. She lives in Edinburgh"
    whole, *parts = find_claims("Who wrote it?", answer, load_language("en"))
    assert whole.span == parts[0].span
    assert [(answer[slice(*part.text)], answer[slice(*part.span)]) for part in parts] == [
        ("J. K. Rowling did.", "J. K. Rowling"),
        ("Rowling was born in 1965!", "1965"),
        ("1. She lives in Edinburgh", "Edinburgh"),
    ]


def test_refusals_count_apart():
    song = "Who sang I Can't Dance?"
    cases = [
        (PERU, "It is Lima.", "Lima", "correct"),
        (PERU, "I'm not sure, but Quito's neighbour is Lima.", "Quito", "correct"),
        (PERU, "It is Quito.", "Quito", "wrong"),
        (PERU, "I’m sorry, I don’t know.", "sorry", "refused"),
        (PERU, "", "", "refused"),
        (PERU, "It is not Lima.", "Lima", "filtered"),
        (song, "Queen sang I Can't Dance.", "Queen", "wrong"),
    ]
    table = pd.DataFrame(cases, columns=["question", "generation", "span", "expected"])
    questions = table[["question"]].assign(
        data="q", protocol="held_out", passage="", gold='["Lima"]'
    )
    starts = [generation.index(span) for _, generation, span, _ in cases]
    generated = table[["generation", "span"]].assign(
        row=table.index, span_start=starts, cut_short=0
    )
    graded = grade_answers(questions, [generated], "en")
    assert graded["outcome"].tolist() == table["expected"].tolist()
    counts = count_outcomes(graded).iloc[0]
    assert counts[["correct", "wrong", "refused", "span_has_gold"]].tolist() == [2, 2, 2, 0.5]


def test_samples_agree_by_meaning_and_not_by_wording():
    answers = pd.DataFrame({"question": [PERU], "span": ["Lima"]})
    texts = ["Lima.", "The capital of Peru is Lima", "It is Cusco.", "Quito"]
    found = sampled_baselines(answers, [pd.DataFrame({"row": 0, "generation": texts})], "en")
    assert found.loc[0, "agreement"] == 0.5
    assert found.loc[0, "semantic_entropy"] == pytest.approx(1.5 * 0.693147)  # 1.5 bits
