"""What users stored with a release opens, whole, and its model work is kept where it is current.

`released/0.1.0.tar.xz` is a project that commit dd69ccc ran to the end: `project.both_studies` on a
tiny taught model, with rewrites from a scripted server. It lacks the pictures, report and logs, and
`detected.json` holds what that commit's detector said of some prompts.
"""

import json
import os
import shutil
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
import yaml
from safetensors.torch import load_file, save_file

import answerlens
import project
from answerlens import cli
from answerlens.hub.models import fetch_model
from answerlens.lens.head import Head
from answerlens.lens.tuned import TunedLens
from answerlens.studies import load_settings
from answerlens.subspaces.study import Subspaces
from scripted_server import Response, ScriptedServer

KEPT = {
    "generate_answers",
    "dump_states",
    "measure_cosines",
    "save_head",
    "train_lens",
    "score_lens",
}


@pytest.fixture
def old(tmp_path):
    run = project.Project(tmp_path / "project", {})
    with tarfile.open(Path(__file__).with_name("released") / "0.1.0.tar.xz") as archive:
        archive.extractall(run.folder)
    run.config = yaml.safe_load((run.folder / "my.yaml").read_text())
    with ScriptedServer(lambda _: Response({"data": []})) as server:
        run.config["subspaces"]["augment"]["base_url"] = server.url
        yield run
    assert not [request for request in server.requests if request.method == "POST"]


def test_everything_opens(old, monkeypatch, tmp_path):
    monkeypatch.chdir(old.folder)
    run = answerlens.open_run(old.results)
    for path in old.results.rglob("*.tsv"):
        header, *rows = path.read_text().splitlines()
        table = run.table(str(path.relative_to(old.results)))
        assert list(table.columns) == header.split("\t")
        assert 0 < len(table) <= len(rows)

    for study, column in [("recall", "prompt"), ("subspaces", "text")]:
        stored, texts = run.states(study), run.answers(study)[column]
        computed = run.compute_states(texts, study)
        np.testing.assert_allclose(stored.residual[stored.step == 0], computed.residual, atol=1e-4)

    prompts, curves = run.answers("recall")["prompt"], run.curves()
    with h5py.File(old.results / "recall/tiny/curves.h5") as file:
        assert len(curves) == file["logit/prob"].size + file["tuned/prob"].size
    both = run.compute_curves(prompts).merge(curves, on=["row", "step", "token", "lens", "layer"])
    assert both["row"].nunique() == len(prompts)
    np.testing.assert_allclose(both["prob_x"], both["prob_y"], atol=1e-4)

    head = Head.load(old.results / "models/tiny/head.safetensors")
    assert torch.equal(head.unembedding, load_file("tiny/model.safetensors")["lm_head.weight"])
    lens = TunedLens.load(old.results / "models/tiny/lens", fetch_model("tiny"), head)
    assert torch.equal(
        lens.bias[1], torch.load(old.results / "models/tiny/lens/params.pt")["1.bias"]
    )

    detected = json.loads((old.folder / "detected.json").read_text())
    found = run.detect(list(detected))["p_hallucination"]
    np.testing.assert_allclose(found, list(detected.values()), atol=0.02)

    survey = Subspaces(load_settings(old.config)).survey()
    assert survey.requests() == 0
    assert survey.texts()["text"].tolist() == run.answers("subspaces")["text"].tolist()

    cli.main(["plot", str(old.results), "--format", "svg", "--out", str(tmp_path / "figures")])
    tables = {path.stem for path in old.results.glob("*/figures/*/*.tsv")}
    assert {path.stem for path in (tmp_path / "figures").rglob("*.svg")} == tables


def test_its_model_work_is_kept_and_it_is_graded_anew(old):
    assert not KEPT & set(old.plan())
    assert not (old.results / "provenance").exists()
    before = old.table("recall/tiny/answers.tsv")
    assert not KEPT & set(project.job_counts(old.run("recall/tiny/answers.tsv")))
    after = answerlens.open_run(old.results).answers("recall")
    assert after["generation"].equals(before["generation"])
    assert "paper_outcome" in after
    assert not KEPT & set(old.plan())


def other_weights(old):
    path = old.folder / "tiny/model.safetensors"
    dates, tensors = path.stat(), load_file(path)
    tensors["model.layers.1.mlp.up_proj.weight"] *= 1.01
    save_file(tensors, path, {"format": "pt"})
    os.utime(path, (dates.st_atime, dates.st_mtime))


def other_facts(old):
    path = old.folder / "facts.json"
    path.write_text(json.dumps(project.some_facts(13)))
    os.utime(path, (0, 0))


def settings_that_were_never_run(old):
    """As 0.1.0 left a run whose new settings it overlooked."""
    old.config["recall"]["answer_tokens"] = 2
    path = old.results / "settings.json"
    dates, recorded = path.stat(), json.loads(path.read_text())
    recorded["recall"]["answer_tokens"] = 2
    path.write_text(json.dumps(recorded))
    os.utime(path, (dates.st_atime, dates.st_mtime))


def no_evidence(old):
    for states in list(old.results.rglob("states")):
        shutil.rmtree(states)


@pytest.mark.parametrize(
    "change, redone",
    [
        (other_weights, KEPT),
        (other_facts, {"generate_answers"}),
        (settings_that_were_never_run, {"generate_answers", "save_head"}),
        (no_evidence, KEPT),
    ],
)
def test_what_is_not_shown_to_be_current_is_made_again(old, change, redone):
    change(old)
    assert KEPT & set(old.plan()) == redone
