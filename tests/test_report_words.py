"""The report says only what is true of the run, on tables that are written for the purpose."""

import pandas as pd

from answerlens.framework.evidence import Evidence
from answerlens.io.tables import write_table
from answerlens.report.glossary import Glossary
from answerlens.report.headlines import headline_sentences, size
from answerlens.report.methods import methods
from answerlens.report.sentences import without_folders
from answerlens.report.verdicts import judge
from answerlens.studies import STUDIES, load_settings, studies_in
from answerlens.subspaces.analysis.figures import _shared_start

NOTE = {"model": "b", "note": "Too few."}


def methods_of(folder, name, keys, top=None, **tables):
    """The paragraphs of a run of the models a and b, whose other tables have only a note."""
    config = {"run": "r", "results": str(folder), name: {"data": "/home/me/x.csv", **keys}}
    models = {"a": {"source": "o/a"}, "b": {"source": "o/b"}}
    settings = load_settings(config | {"models": models} | (top or {}))
    for table, path in studies_in(settings)[name].tables().items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_table(pd.DataFrame(tables.get(table, [NOTE])), path)
    versions = pd.DataFrame({"name": list(settings.models)})
    return methods(settings, versions, {name: {"x.csv": "0" * 64}})


def headline(study, name, *rows):
    declared = STUDIES[study].declared
    about = declared.headlines[name]
    evidence = Evidence({about.table: [about.row | row for row in rows]})
    return " ".join(headline_sentences(about, evidence, Glossary(study, declared)))


def test_the_methods_describe_a_detector_only_where_one_was_scored(tmp_path):
    text = methods_of(tmp_path, "qa", {})
    assert "too few correct or wrong answers" in text and "was scored" not in text
    scored = {"model": "a", "detector": "answerlens", "note": ""}
    text = methods_of(tmp_path, "qa", {}, detection=[scored, NOTE])
    assert "was scored" in text and "could not be done for b." in text


def test_the_methods_name_the_controls_that_ran_and_no_rewrites(tmp_path):
    controls = [{"condition": "wording", "note": ""}, {"condition": "no_passage", "note": "None."}]
    text = methods_of(tmp_path, "subspaces", {}, controls=controls, table6_tests=[{"p": 0.1}])
    assert "control for wording" in text and "The strict tests" in text
    assert not [word for word in ("rewrite", "passage", "random weights") if word in text]


def test_the_methods_give_only_changed_settings_and_each_file_once(tmp_path):
    lens = {"models": {"a": {"source": "/home/me/a", "tuned_lens": "train"}}}
    lens["lens_training"] = {"steps": 0}
    text = methods_of(tmp_path, "subspaces", {"selection": {"allow_digits": False}}, lens)
    assert text.endswith("settings in selection.allow_digits = false.")
    assert text.count("x.csv") == 1 and "tuned_lens = train" in text
    assert "steps" not in text and "/home" not in text
    assert "prompt (see settings.json)" in methods_of(tmp_path, "subspaces", {"prompt": "paper"})


def test_only_absolute_paths_lose_their_folders():
    given = {"data": ["/home/me/x.csv", "data/y.csv"], "instruction": "/no_think", "limit": 3}
    assert without_folders(given) == given | {"data": ["…/x.csv", "data/y.csv"]}


def test_too_little_data_gives_the_claims_own_minimum():
    found = judge("qa", "span_rise", Evidence({"span_contrasts": [NOTE]}))
    assert found["reason"] == "Needs 30 answers of each outcome. Too few."


def test_the_summary_accounts_for_every_answer():
    counts = {"questions": 60, "correct": 1, "wrong": 54, "refused": 5, "filtered": 0}
    text = headline("qa", "outcomes", counts | {"data": "x.csv", "cut_short": 53})
    assert "declines 5" in text and "cut 53 answers short" in text and "neither" not in text


def test_a_lead_over_a_control_says_that_the_control_is_below_chance():
    rate = {"rate": 0.22, "rate_low": 0.13, "rate_high": 0.3}
    assert "That is below chance" in headline("subspaces", "wording", rate | {"lead": 0.2})
    assert "not clearly" in headline("subspaces", "rate", rate | {"rate_high": 0.54})


def test_a_headline_that_no_rival_beats_gives_the_best_ones_number():
    own = {"protocol": "held_out", "accuracy": 0.7}
    text = headline("subspaces", "answer_probe", own, own | {"probe": "x", "accuracy": 0.69})
    assert text.endswith("The best rival in accuracy is “x” at 0.690.")


def test_questions_without_passages_are_not_counted_as_passages():
    counts = pd.DataFrame([{"removed": 0, "passages": 25, "questions": 25, "answers": 172}])
    assert size({"selection": counts}) == "25 questions and 172 answers"


def test_backticks_mark_code_and_it_stays_text():
    prose = Glossary("qa", STUDIES["qa"].declared).prose
    assert prose("Set `<b>.cut_short`.") == "Set <code>&lt;b&gt;.cut_short</code>."


def test_labels_lose_the_start_that_most_of_them_share():
    answers = [f"The hottest part is the {end}" for end in ("pith", "seeds", "skin")] + ["No one"]
    assert _shared_start(answers, 16) == "The hottest part is the "
    assert _shared_start(answers, 40) == _shared_start([*answers, "A", "B"], 16) == ""
