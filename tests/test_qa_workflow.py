"""One small run of the qa study, and its detector in use."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import answerlens
import browser
from answerlens.cli.commands import main
from answerlens.errors import InputError
from answerlens.io.tables import write_table
from project import Project

pytestmark = pytest.mark.xdist_group("qa")
NAMES = [f"{first}{second}" for first in "BDFGKLMNPRST" for second in ("ana", "eko", "ilu", "omi")]
KINDS = {"The capital of {} is": 1, "The official language of {} is": 0, "Who rules in {}?": 0}


@pytest.fixture(scope="module")
def project(tmp_path_factory, taught_folder):
    """The model knows none of these, so each gold answer is its own where the kind of question
    says so. That takes a first run, with other gold answers, up to the generations."""
    config = {"data": "asked.csv", "transfer": "new.csv", "answer_tokens": 6, "samples": 2}
    project = Project(
        tmp_path_factory.mktemp("qa"),
        {"models": {"tiny": {"source": str(taught_folder)}}, "qa": config},
    )
    table = pd.DataFrame(
        [(kind.format(name), right) for name in NAMES for kind, right in KINDS.items()],
        columns=["question", "right"],
    )

    def write(gold):
        table.assign(answer=gold)[:111].to_csv(project.folder / "asked.csv")
        table.assign(answer=gold)[111:].to_csv(project.folder / "new.csv")

    write("Zzyzx")
    made = ["qa/tiny/generations/0.tsv", "qa/tiny/transfer/generations/0.tsv"]
    project.run(*(f"results/mine/{path}" for path in made), cores=1)
    spans = pd.concat(map(project.table, made)).set_index("row")["span"]
    write(spans.where((table["right"] == 1) & (spans != ""), "Zzyzx"))
    project.output = project.run(cores=1)
    return project


def test_gold_answers_reach_no_span_and_no_feature(project):
    """They were changed after the spans and features were made, and that job was not repeated."""
    assert "rule grade_questions" in project.output
    assert "rule answer_questions" not in project.output
    record = project.results / "provenance/qa+tiny+observed+0.h5.json"
    recipe = json.loads(record.read_text())["recipe"]
    assert recipe["params"]["reads"] == {"questions.tsv": ["row", "question", "passage"]}
    assert not recipe["sources"]


def test_other_transfer_questions_keep_the_answers_to_the_data(project):
    path = project.folder / "new.csv"
    before = path.read_text()
    path.write_text(f"{before}0,Who is new?,0,Nobody\n")
    plan = project.run("-n")
    path.write_text(before)
    assert "tiny/transfer/observed/0.h5" in plan
    assert "output: results/mine/qa/tiny/observed/0.h5" not in plan


def test_the_run_has_its_tables_verdicts_and_examples(project):
    rows = project.table("qa/tables/detection.tsv").set_index(["protocol", "data", "detector"])
    assert rows.loc[("held_out", "asked.csv", "answerlens"), "auroc"] > 0.9
    assert rows.loc[("held_out", "asked.csv", "semantic_entropy"), "passes"] == 3
    assert len(project.table("verdicts.tsv")) == 4
    question = project.table("qa/tiny/answers.tsv")["question"][0]
    assert f">{question}</td>" in (project.results / "report.html").read_text()


def test_its_page_in_a_browser(project):
    with browser.opened(project.results / "report.html") as page:
        for check in browser.CHECKS:
            check(page)


@pytest.fixture(scope="module")
def run(project):
    return answerlens.open_run(project.results)


def test_an_answer_scores_the_same_in_the_run_when_written_and_when_read(run):
    stored = run.answers("qa").query("protocol == 'transfer' and near_trained == 0")
    written = run.detect(stored["question"])
    read = run.detect(stored["question"], answers=stored["generation"])
    assert stored["p_hallucination"].std() > 0.1
    for found in (written, read):
        assert found["span"].tolist() == stored["span"].tolist()
        np.testing.assert_allclose(found["p_hallucination"], stored["p_hallucination"], atol=1e-3)


def test_the_command_scores_answers_and_their_sentences(project, run, tmp_path, capsys):
    question, answer = "The capital of Peru is", "It is Lima. Pizarro founded it."
    main(["detect", str(project.results), question, "--answer", answer])
    printed = capsys.readouterr()
    assert "The qa detector is calibrated only on the model's own answers" in printed.err
    _, whole, _, second = printed.out.splitlines()
    assert "'Lima'" in whole and "'Pizarro founded it.'" in second
    (tmp_path / "q.csv").write_text(f"question,answer\n{question},{answer}\n{question},\n")
    main(["detect", str(project.results), "--study", "qa", "--json", "--file", f"{tmp_path}/q.csv"])
    given, own = map(json.loads, capsys.readouterr().out.splitlines())
    assert whole.startswith(f"{given['p_hallucination']:.3f}")
    assert [sentence["span"] for sentence in given["sentences"]] == ["Lima", "Pizarro"]
    assert own["answer"] == run.detect(question)["answer"].item()


def test_the_command_says_which_columns_it_passes_over(project, tmp_path, caplog):
    (tmp_path / "q.csv").write_text("question,response\nWho?,Nobody\n")
    main(["detect", str(project.results), "--file", f"{tmp_path}/q.csv"])
    assert "these columns are not used: response" in caplog.text


def test_a_comparison_counts_each_file_and_a_refusal(project, tmp_path):
    other = shutil.copytree(project.results, tmp_path / "other")
    shutil.rmtree(other / "provenance")
    graded = project.table("qa/tiny/graded.tsv")
    lost = graded.query("data == 'new.csv' and outcome == 'correct'").index[:2]
    graded.loc[lost, ["generation", "outcome"]] = "I do not know.", "refused"
    write_table(graded, other / "qa/tiny/graded.tsv")
    found = answerlens.compare(project.results, other)
    rows = found.differences.set_index(["subset", "measure"])["difference"]
    judged = graded.query("outcome != 'filtered'")["data"]
    assert rows["all", "accuracy"] == pytest.approx(-2 / len(judged))
    assert rows["new.csv", "share refused"] == pytest.approx(2 / (judged == "new.csv").sum())
    assert rows["asked.csv", "accuracy"] == 0
    assert found.changed["first_row"].tolist() == lost.tolist()
    assert not found.curves.query("series == 'difference'")["mean"].any()


def test_faults_in_use_are_named(run):
    with pytest.raises(InputError, match="one for each prompt, and has 1 for 2"):
        run.detect(["Who?", "Where?"], answers="Lima")
    with pytest.raises(InputError, match="no study 'recall'"):
        run.detect("Who?", study="recall")
    empty = run.detect("Who?", answers=" ").iloc[0]
    assert (empty["refused"], empty["p_hallucination"]) == (True, 1)
