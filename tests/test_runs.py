"""The Python functions and `answerlens detect`, on a finished run."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import answerlens
import tiny
from answerlens import cli
from answerlens.detection.detector import Detector
from answerlens.errors import InputError
from answerlens.io.measurements import Measurements
from answerlens.io.vocabulary import Vocabulary
from answerlens.recall.data.pairs import output_tokens
from answerlens.recall.detection.baselines import Observed

ROWS = [2, 41, 70, 99]


@pytest.fixture(scope="module")
def run(finished):
    return answerlens.open_run(finished.results)


@pytest.mark.parametrize("study, column", [("recall", "prompt"), ("subspaces", "text")])
def test_computed_states_equal_the_stored_ones(run, study, column):
    stored = run.states(study, ROWS[:3])
    computed = run.compute_states(run.answers(study)[column][ROWS[:3]], study)
    np.testing.assert_allclose(computed.residual, stored.residual[stored.step == 0], atol=1e-4)


def test_rows_may_be_a_mask_or_one_number(run):
    wrong = run.answers("recall")["outcome"] == "wrong"
    assert (
        set(run.states("recall", wrong).row)
        == set(run.curves(wrong)["row"])
        == set(wrong.index[wrong])
    )
    assert set(run.states("recall", 3).row) == {3}


def test_computed_curves_equal_the_stored_ones(run):
    computed = run.compute_curves(run.answers("recall")["prompt"][ROWS])
    computed["row"] = np.take(ROWS, computed["row"])
    both = computed.merge(run.curves(ROWS), on=["row", "step", "token", "lens", "layer"])
    assert len(both) == len(ROWS) * (7 + 4)
    np.testing.assert_allclose(both["prob_x"], both["prob_y"], atol=1e-4)


def test_detect_sees_what_the_detector_was_trained_on(run, finished):
    own, answers = finished.results / "recall/tiny", run.answers("recall")
    measured = (Measurements.load(own / name) for name in ("curves.h5", "vectors.h5"))
    vocabulary = Vocabulary.load(finished.results / "models/tiny/vocabulary.json")
    features = Observed(answers, *measured, vocabulary).tree_features(output_tokens(answers, False))
    found = answerlens.detect(finished.results, answers["prompt"] + " ")
    assert found["answer"].tolist() == answers["generation"].tolist()
    expected = Detector.load(own / "detector").probability(features)
    np.testing.assert_allclose(found["p_hallucination"], expected, atol=0.02)
    means = found["p_hallucination"].groupby(answers["outcome"]).mean()
    assert means["wrong"] > means["correct"] + 0.1


def test_the_command_prints_a_table_or_json_and_plots(finished, tmp_path, capsys):
    file, picture = tmp_path / "prompts.txt", tmp_path / "curves.svg"
    file.write_bytes("\ufeffThe capital city of Peru is\r\n\r\nRed \x1b[31m $x$\r\n".encode())
    cli.main(["detect", str(finished.results), "--json", "Peru's capital is", "--file", str(file)])
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [row["prompt"][:4] for row in rows] == ["Peru", "The ", "Red "]
    assert all(
        0 < row["p_hallucination"] <= 1 and row["answer"].startswith(row["token"]) for row in rows
    )
    cli.main(["detect", str(finished.results), "Red \x1b[31m $x$", "--plot", str(picture)])
    table = capsys.readouterr().out
    assert table.split()[:4] == ["p_hallucination", "token", "prompt", "answer"]
    assert "\x1b" not in table
    assert "tuned lens" in picture.read_text()
    assert "mathdefault" not in picture.read_text()


def test_the_detector_refuses_another_model_under_the_same_name(copied, taught_folder, tmp_path):
    other = tiny.teach(shutil.copytree(taught_folder, tmp_path / "other"), ["Other words."], 3)
    record = copied.results / "models/tiny/checkpoint.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"folder": str(other)}))
    with pytest.raises(InputError, match="not the weights that made the results"):
        answerlens.detect(copied.results, "The capital city of Peru is")


def test_faults_are_named(run, finished):
    for call, message in [
        (lambda: answerlens.open_run(finished.folder), "no settings.json"),
        (lambda: answerlens.detect(finished.results, "a", model="tinny"), "nearest known one is"),
        (lambda: run.detect(["a", " "]), "Text 2 is empty"),
        (lambda: run.detect(["a", float("nan")]), "Text 2 is not a string, but nan"),
        (lambda: run.detect("word " * 2000), "the model takes 1015"),
        (lambda: run.states("recall", [5000]), "row 5000"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_loading_a_model_leaves_the_callers_memory_returnable(finished):
    code = """
import sys, answerlens, numpy, psutil
answerlens.open_run(sys.argv[1], "tiny").compute_states("a")
before = psutil.Process().memory_info().rss
numpy.ones(2**26)
print(psutil.Process().memory_info().rss - before)
"""
    kept = subprocess.check_output([sys.executable, "-c", code, finished.results], text=True)
    assert int(kept) < 2**27


def test_files_from_different_settings_are_never_mixed(copied, tmp_path):
    opened_before = answerlens.open_run(copied.results)
    copied.config["seed"] = 1
    copied.run("recall/tiny/pairs.tsv")
    run = answerlens.open_run(copied.results)
    assert len(run.answers("recall")) == len(run.table("recall/queries.tsv"))
    for call in [
        run.curves,
        lambda: run.detect("The capital city of Peru is"),
        lambda: run.table("recall/tables/table2_ranks.tsv"),
        lambda: opened_before.answers("recall"),
    ]:
        with pytest.raises(InputError, match="only partly up to date"):
            call()
    with pytest.raises(SystemExit, match="only partly up to date"):
        cli.main(["plot", str(copied.results), "--out", str(tmp_path / "figures")])


def test_shards_from_different_weights_are_never_mixed(copied, taught_folder, tmp_path):
    other = shutil.copytree(taught_folder, tmp_path / "other")
    copied.config["models"]["tiny"]["source"] = str(other)
    copied.run("recall/tiny/answers.tsv")
    before = answerlens.open_run(copied.results).states("recall", 0)
    assert len(before.row)
    tiny.teach(other, ["Other words."], 3)
    copied.run("recall/tiny/states/0.h5")
    with pytest.raises(InputError, match="only partly up to date"):
        answerlens.open_run(copied.results).states("recall")


def test_a_moved_model_and_one_target_leave_the_other_results_current(
    copied, run, taught_folder, tmp_path
):
    copied.config["models"]["tiny"]["source"] = str(shutil.copytree(taught_folder, tmp_path / "m"))
    assert "1 of 1 steps" in copied.run("recall/queries.tsv")
    assert answerlens.open_run(copied.results).curves().equals(run.curves())
