"""Dry runs of the shipped configurations, and what a faulty one is told."""

import os
import subprocess
import sys

import pytest
import yaml

from answerlens.io.shipped import ROOT
from project import Project, both_studies

PAPERS_FIGURES = {"subspaces": range(3, 9), "recall": range(2, 10)}
PAPERS_TABLES = {"subspaces": (5, 6, 7, 1), "recall": (1, 2, 3)}


@pytest.mark.parametrize(
    "files, options",
    [
        ([], []),
        ([], ["--cores", "8", "--profile", str(ROOT / "slurm")]),
        (["small.yaml"], []),
        (["demo.yaml"], []),
        (["config.yaml", "rehearsal.yaml"], []),
    ],
)
def test_every_figure_and_table_is_planned_with_no_key_network_or_torch(files, options, tmp_path):
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    paths = [ROOT / "config" / name for name in files or ["config.yaml"]]
    command = [sys.executable, "-m", "snakemake", "-n", "--snakefile", ROOT / "Snakefile", *options]
    environment = {"PATH": os.environ["PATH"], "HOME": tmp_path, "PYTHONPATH": tmp_path}
    plan = subprocess.check_output(
        command + ["--configfile", *paths] * bool(files),
        cwd=tmp_path, env=environment | {"HF_HUB_OFFLINE": "1"}, text=True,
    )  # fmt: skip
    config = yaml.safe_load(paths[0].read_text())
    for study, numbers in PAPERS_FIGURES.items():
        for model in config[study].get("models", config["models"]):
            assert all(f"{study}/figures/{model}/fig{number}_" in plan for number in numbers)
        assert all(f"{study}/tables/table{number}_" in plan for number in PAPERS_TABLES[study])
    assert ("table3_augmented_data" in plan) == ("augment" in config["subspaces"])
    assert "appendix_e_layers" in plan
    assert "report.html" in plan


def test_a_users_configuration_inherits_no_call_to_a_service(tmp_path):
    project = Project(tmp_path, {"models": {"m": {"source": "a/b"}}, "recall": {"data": "sample"}})
    assert not {"augment_answers", "download_counterfact", "dump_states"} & set(project.plan())
    assert "no `subspaces` section" in project.run("subspaces", "-n", fails=True)


@pytest.mark.parametrize(
    "study, change, target, message",
    [
        (
            "recall",
            {"limt": 3},
            "all",
            "recall: unknown key 'limt'; the nearest known one is 'limit'",
        ),
        ("recall", {"data": "bad.jsonl"}, "recall/queries.tsv", "bad.jsonl, line 2: object: Field"),
        (
            "subspaces",
            {"selection": {"min_words": 99}},
            "subspaces/tables/table1_data.tsv",
            "No question is left after the rule 'every answer has at least 99 words'",
        ),
    ],
)
def test_a_fault_is_named_with_no_traceback(study, change, target, message, tmp_path):
    project = Project(tmp_path, both_studies("a/b"))
    project.config[study] |= change
    fact = '{"subject": "Peru", "relation": "P36"'
    (tmp_path / "bad.jsonl").write_text(fact + ', "object": "Lima"}\n' + fact + "}\n")
    output = project.run(target, fails=True)
    assert message in "".join(output.splitlines()[-14:])
    assert "Traceback" not in output
