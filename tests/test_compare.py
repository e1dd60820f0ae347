"""`answerlens compare`, on the run that 0.1.0 stored and on changed copies of it."""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import answerlens
from answerlens import cli
from answerlens.errors import InputError
from answerlens.io.tables import read_table, write_table

ANSWERS = "recall/tiny/answers.tsv"


@pytest.fixture
def base(tmp_path):
    with tarfile.open(Path(__file__).with_name("released") / "0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path)
    run = (tmp_path / "results/mine").rename(tmp_path / "base")
    for states in list(run.rglob("states")):
        shutil.rmtree(states)
    return run


@pytest.fixture
def tuned(base):
    return shutil.copytree(base, base.with_name("tuned"))


def edit(path, rows, **cells):
    table = read_table(path)
    table.loc[rows, list(cells)] = list(cells.values())
    write_table(table, path)


def test_a_model_does_not_differ_from_itself_and_no_torch_is_loaded(base, tmp_path):
    code = "import sys; from answerlens import cli; cli.main(); assert 'torch' not in sys.modules"
    command = [sys.executable, "-c", code, "compare", "base", "base:tiny"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert "recall: first:tiny → second:tiny, on 112 items: 0 fixed, 0 broken" in printed
    [folder] = (tmp_path / "results/compare").iterdir()
    differences, curves = (read_table(folder / f"{name}.tsv") for name in ("differences", "curves"))
    assert set(differences["study"]) == set(curves["study"]) == {"subspaces", "recall"}
    curves = curves.query("series == 'difference'")
    assert (differences[["difference", "fixed", "broken"]] == 0).all(axis=None)
    assert (curves["mean"] == 0).all()
    for table in (differences, curves):  # the other study has too few passages for intervals
        assert (table.query("study == 'recall'").filter(regex="low|high") == 0).all(axis=None)
    assert read_table(folder / "changed.tsv").empty
    assert (folder / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_recall_gives_the_numbers_of_a_small_case(base, tuned, tmp_path, capsys):
    answers = read_table(base / ANSWERS)
    correct = answers.index[answers["outcome"] == "correct"]
    fixed, broken, filtered, regraded = correct[:36:2], correct[1:12:2], correct[40], correct[41]
    edit(base / ANSWERS, fixed, outcome="wrong", generation="=1+\x1b[31m")
    edit(tuned / ANSWERS, broken, outcome="wrong", generation="no")
    edit(tuned / ANSWERS, filtered, outcome="filtered")
    edit(tuned / ANSWERS, regraded, outcome="wrong")
    with h5py.File(tuned / "recall/tiny/curves.h5", "r+") as file:
        file["logit/prob"][:, 2] += 0.25  # the first block's output

    found = answerlens.compare(base, answerlens.open_run(tuned), "recall")
    row = found.differences.iloc[0]
    assert (row["items"], row["fixed"], row["broken"]) == (110, 18, 6)
    assert row[["first", "second", "difference"]].tolist() == pytest.approx(
        [37 / 110, 49 / 110, 12 / 110]
    )
    change = pd.Series(1.0 * answers.index.isin(fixed) - answers.index.isin(broken))
    residuals = (change.drop([filtered, regraded]) - 12 / 110).groupby(answers["fact"]).sum()
    margin = stats.t.ppf(0.975, 27) * np.sqrt(28 / 27 * (residuals**2).sum()) / 110
    assert row[["difference_low", "difference_high"]].tolist() == pytest.approx(
        [12 / 110 - margin, 12 / 110 + margin], abs=0.015
    )
    assert found.changed.query("change == 'fixed'")["first_row"].tolist() == fixed.tolist()
    assert [note.split(", as ")[0] for note in found.notes] == [
        "recall: 1 of the queries are left out"
    ] * 2
    curves = found.curves.query("series == 'difference'")
    np.testing.assert_allclose(curves["mean"], 0.25 * (curves["layer"] == 1), atol=1e-6)
    assert set(curves["items"]) == {57 - 18 - 6 - 2, 55}

    cli.main(["compare", str(base), str(tuned), "--out", str(tmp_path / "out")])
    assert "\x1b" not in capsys.readouterr().out
    assert "\t'=1+" in (tmp_path / "out/changed.tsv").read_text()


def test_items_are_matched_by_content_and_depths_may_differ(base, tuned, tmp_path):
    write_table(read_table(base / ANSWERS)[::-1], tuned / ANSWERS)
    with h5py.File(tuned / "recall/tiny/curves.h5", "r+") as file:
        file["row"][:] = 111 - file["row"][:]
        for name in list(file["logit"]):
            file[f"logit/{name}"] = file.pop(f"logit/{name}")[:, :-2]
    found = answerlens.compare(base, tuned, "recall")
    assert not found.differences["difference"].any()
    curves = found.curves.pivot(index=["curve", "layer"], columns="series", values="mean").dropna()
    assert list(curves) == ["first", "second"]
    np.testing.assert_array_equal(curves["first"], curves["second"])
    assert set(found.curves.groupby("series")["relative_depth"].max()) == {1}
    found.plot(tmp_path / "curves.svg")
    assert "Relative depth" in (tmp_path / "curves.svg").read_text()


def test_subspaces_gives_the_runs_own_lead_over_random_weights(finished, tmp_path):
    random = shutil.copytree(finished.results, tmp_path / "random")
    shutil.rmtree(random / "provenance")
    folder = random / "subspaces/tiny"
    shutil.copy(folder / "controls/random_weights/cosines.h5", folder)
    found = answerlens.compare(random, finished.results, "subspaces")
    rows = found.differences.set_index("measure")
    control = finished.table("subspaces/tables/controls.tsv").set_index("condition")
    assert rows.loc["own-group rate", ["first", "difference"]].tolist() == pytest.approx(
        control.loc["random_weights", ["rate", "lead"]].tolist()
    )
    tests = finished.table("subspaces/tables/table6_tests.tsv").query("variant == 'cross_family'")
    assert rows["second"].tolist()[1:] == pytest.approx(tests["gap"].tolist())
    similarity = finished.table("subspaces/tiny/similarity.tsv").query("variant == 'cross_family'")
    nearer = (similarity["own"] - similarity["other"]).groupby(similarity["row"]).mean() > 0
    changed = found.changed.set_index("second_row")
    assert set(changed["change"]) == {"fixed", "broken"}
    assert nearer[changed.index].tolist() == (changed["change"] == "fixed").tolist()


def test_other_prompts_or_data_are_refused_with_how_they_differ(base, tuned):
    edit(tuned / ANSWERS, 1, objects='["Lyon"]')
    with pytest.raises(InputError, match=r"(?s)data differ.*1 of 112.*France.*'Paris'.*'Lyon'"):
        answerlens.compare(base, tuned)
    edit(tuned / ANSWERS, 1, prompt="The seat of France is")
    settings = json.loads((tuned / "settings.json").read_text())
    settings["recall"] |= {"templates": "mine.yaml"}
    settings["models"]["tiny"]["add_bos"] = True
    (tuned / "settings.json").write_text(json.dumps(settings))
    with pytest.raises(
        InputError, match=r"(?s)prompts differ.*city of.*seat of.*recall\.templates"
    ):
        answerlens.compare(base, tuned)
    [note] = answerlens.compare(base, tuned, "subspaces").notes
    assert note.endswith("but also add_bos.")


@pytest.mark.parametrize(
    "second, study, fault",
    [
        ("{}:tinny", None, "nearest known one is 'tiny'"),
        ("{}/nothing", None, "no settings.json"),
        ("{}", "qa", "no study 'qa'"),
    ],
)
def test_faults_are_named(base, second, study, fault):
    with pytest.raises(InputError, match=fault):
        answerlens.compare(base, second.format(base), study)
