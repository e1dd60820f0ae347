"""The installed package, outside the checkout: docs/own-data.md, word for word."""

import os
import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import tiny
from answerlens.io.shipped import ROOT

PAGE = (ROOT / "docs/own-data.md").read_text()


@pytest.fixture
def shell(tmp_path):
    if not (environment := os.environ.get("ANSWERLENS_INSTALLED")):
        pytest.skip("set ANSWERLENS_INSTALLED to a virtual environment that has the wheel")
    path = f"{Path(environment, 'bin')}{os.pathsep}{os.environ['PATH']}"

    def run(script):
        done = subprocess.run(
            ["bash", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path},
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        )  # fmt: skip
        assert done.returncode == 0, done.stdout[-5000:]
        return done.stdout

    return run


def test_the_wheel_carries_the_workflow(shell):
    assert "/bundle" in shell("python -c 'from answerlens.io.shipped import ROOT; print(ROOT)'")
    assert "results/demo/report.html" in shell("answerlens --help; answerlens demo -n")
    assert "fig5_mean_curves" in shell("answerlens run paper -n --profile slurm")


def test_the_page_leads_from_spreadsheets_to_a_report(shell, tmp_path):
    for name, content in re.findall(r"as `([\w.]+)`.*?```\w+\n(.*?)```", PAGE, re.S):
        (tmp_path / name).write_text(re.sub(r"source: \S+", "source: tiny", content))
    facts, templates = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("facts", "templates"))
    lessons = [
        f"{template.format(subject=fact.subject)} {fact.object if number < 2 else 'far away'}."
        for fact in facts.itertuples()
        for number, template in enumerate(templates["template"])
    ]
    tiny.teach(tiny.save_random_model(tmp_path / "tiny", "llama"), lessons)
    output = shell(re.search(r"```sh\n(answerlens check.*?)```", PAGE, re.S)[1])
    assert "Nothing is missing." in output
    assert "Open results/mine/report.html" in output
    assert "too little data" in (tmp_path / "results/mine/report.html").read_text()
