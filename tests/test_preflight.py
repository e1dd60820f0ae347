"""The check before anything is spent, and `answerlens check`."""

import json
import shutil
from collections import namedtuple

import pytest
import yaml

from answerlens import cli
from answerlens.engine import quantized
from answerlens.engine.devices import choose_device
from answerlens.errors import InputError
from answerlens.io.tables import write_table
from answerlens.planning.preflight import Job, Preflight
from answerlens.studies import load_settings
from project import Project, both_studies
from scripted_server import Response, ScriptedServer


@pytest.fixture
def seven_b(tmp_path):
    """A folder that claims to hold a quantized 7B model."""
    shape = {"num_hidden_layers": 32, "hidden_size": 4096, "vocab_size": 32000}
    config = shape | {"model_type": "llama", "quantization_config": {"quant_method": "gptq"}}
    (tmp_path / "big").mkdir()
    (tmp_path / "big/config.json").write_text(json.dumps(config))
    (tmp_path / "big/model.safetensors").touch()
    return str(tmp_path / "big")


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)


def test_snakemake_lists_all_that_is_missing_and_starts_nothing(tmp_path):
    project = Project(tmp_path, both_studies("./absent"))
    project.config["subspaces"]["augment"] = {"model": "rewriter"}
    project.config["recall"]["popularity"] = {"source": "wikipedia"}
    output = project.run(fails=True, OPENAI_API_KEY="", WIKIMEDIA_CONTACT="")
    for expected in (
        "OPENAI_API_KEY",
        "WIKIMEDIA_CONTACT",
        "./absent: no such folder",
        "make demo",
    ):
        assert expected in output
    assert "Traceback" not in output
    assert not list(project.results.rglob("*.*"))
    # Only the jobs that will run count.
    project.run("recall/queries.tsv", OPENAI_API_KEY="", WIKIMEDIA_CONTACT="")


def test_a_large_model_needs_its_library_a_gpu_and_disk(seven_b, monkeypatch, no_gpu, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(quantized, "_installed", lambda _: False)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(10**10))
    model = {"source": seven_b, "dtype": "float16"}
    settings = load_settings(
        {"run": "a", "models": {"m": model}, "recall": {"data": "counterfact"}}
    )
    library, gpu, disk = Preflight(settings, None, False, False).problems
    assert "need a GPU" in gpu
    assert "quantized" in library
    assert "about 41.7 GB" in disk
    assert not Preflight(settings, [Job("plot_figure")], False, False).problems


def test_a_run_and_check_expect_the_same_states(tmp_path, monkeypatch):
    """A run counts its planned shards, and `check` goes by the settings alone."""
    (tmp_path / "vast").mkdir()
    shape = {"model_type": "llama", "num_hidden_layers": 499_999, "hidden_size": 10**6}
    (tmp_path / "vast/config.json").write_text(json.dumps(shape))
    (tmp_path / "vast/model.safetensors").touch()
    (tmp_path / "q.csv").write_text("question,true_answers,false_answers\nWhy?,So;Thus,No;Never\n")
    studies = {"subspaces": {"data": "q.csv", "shards": 2}, "recall": {"data": "facts.json"}}
    project = Project(tmp_path, {"models": {"m": {"source": "./vast"}}, **studies})
    monkeypatch.chdir(tmp_path)
    # A state takes 4,000 GB. There are three passes over 4 answers, and 112 queries.
    expected = f"about {4000 * (3 * 4 + 1.2 * 112):.1f} GB"
    [problem] = Preflight(load_settings(project.config), None, False, False).problems
    assert expected in problem
    assert expected in project.run(fails=True)
    assert "about 8000.0 GB" in project.run("subspaces/m/states/0.h5", fails=True)


def test_a_rewriter_that_refuses_the_key_is_found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ScriptedServer(lambda _: Response({"error": {"message": "no"}}, 401)) as server:
        study = {"data": "sample", "augment": {"model": "r", "base_url": f"{server.url}/v1"}}
        settings = load_settings(
            {"run": "a", "models": {"m": {"source": "a/b"}}, "subspaces": study}
        )
        [problem] = Preflight(settings, [Job("augment_answers")], False, False).problems
    assert "key" in problem
    assert "remove `subspaces.augment`" in problem


def test_check_shows_counts_a_prompt_and_disk(tmp_path, tiny_folder, monkeypatch, capsys):
    project = Project(tmp_path, both_studies(tiny_folder("llama")))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my.yaml").write_text(yaml.safe_dump(project.config))
    cli.main(["check", "my.yaml"])
    shown = capsys.readouterr().out
    for expected in ("no answer has a digit", "Question: ", "rewriter: 0", "Queries: 112", "Disk"):
        assert expected in shown
    assert not project.results.exists()


def test_a_job_that_was_given_a_gpu_never_runs_on_the_cpu(monkeypatch, no_gpu):
    monkeypatch.setenv("SLURM_STEP_GPUS", "0")
    with pytest.raises(InputError, match="Slurm gave this job a GPU"):
        choose_device("auto")
    assert choose_device("cpu") == "cpu"


def test_a_full_disk_leaves_no_file_and_is_named(tmp_path, monkeypatch):
    import logging

    import pandas as pd

    from answerlens.planning.jobs import job

    def fill_up(_, path, **__):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("answerlens.planning.jobs.log", logging.getLogger("a job"))
    monkeypatch.setattr(pd.DataFrame, "to_csv", fill_up)
    with pytest.raises(SystemExit), job(tmp_path / "log"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "table.tsv")
    assert [path.name for path in tmp_path.iterdir()] == ["log"]
    assert "the disk is full" in (tmp_path / "log").read_text()


def test_settings_that_only_late_rules_read_are_checked_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recall = {
        "data": "sample",
        "popularity": {"language": "russian"},
        "examples": {"suppressed": "Frnace"},
    }
    settings = load_settings({"run": "a", "models": {"m": {"source": "a/b"}}, "recall": recall})
    language, subject = Preflight(settings, [Job("measure_popularity")], False, False).problems
    assert "cannot count 'russian'" in language
    assert "the nearest known one is 'France'" in subject
