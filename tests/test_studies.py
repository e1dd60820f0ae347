"""A study declares itself in its folder, and the rest of the project names none."""

import inspect
import json
import os
import re
import shutil
import subprocess
import sys
from importlib import import_module

import pytest

from answerlens.io.shipped import ROOT
from answerlens.studies import STUDIES
from project import Project, both_studies

TOY = ROOT / "tests/toy_study"
with_toy = pytest.mark.xdist_group("toy")
each_study = pytest.mark.parametrize("name", STUDIES)


@pytest.fixture(scope="module")
def toy(tmp_path_factory, tiny_folder):
    """A finished run of a copy of the project that has one more folder, rule file and name."""
    root = tmp_path_factory.mktemp("with_toy")
    for name in ("workflow", "resources", "envs", "profiles"):
        shutil.copytree(ROOT / name, root / name)
    shutil.copy(ROOT / "Snakefile", root)
    shutil.copytree(TOY / "toy", root / "workflow/answerlens/toy")
    shutil.copy(TOY / "toy.smk", root / "workflow/rules")
    listing = root / "workflow/answerlens/studies.py"
    listing.write_text(listing.read_text().replace("NAMES = (", 'NAMES = ("toy", '))

    models = {"tiny": {"source": str(tiny_folder("llama"))}}
    config = {"models": models, "toy": {"data": "words.txt", "shortest": 5}}
    project = Project(root / "work", config, root=root)
    (project.folder / "words.txt").write_text("1 22 00007 55555 12345 666666 123456 654321")
    project.run(PYTHONPATH=str(root / "workflow"))  # or its jobs would take the installed package
    return project


def python(project, code):
    """What the code prints, when it imports the project's own copy of the package."""
    environment = os.environ | {"PYTHONPATH": str(project.root / "workflow")}
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=project.folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert not done.returncode, done.stderr
    return done.stdout


def command(project, *arguments):
    return python(project, f"from answerlens.cli import main; main({arguments})")


@with_toy
def test_a_new_study_is_in_the_report(toy):
    [row] = toy.table("verdicts.tsv").to_dict("records")
    assert (row["study"], row["claim"]) == ("toy", "words_are_short")
    assert row["ours"].startswith("The mean length: 5.5 [")  # of the six words that count
    assert row["verdict"] == "holds only under the paper's protocol"  # under 8, and not under 4
    page = (toy.results / "report.html").read_text()
    for words in ("Toy: Words and their letters", "Words are short.", "under half of 8."):
        assert words in page
    assert re.findall(r'<img src="data:image/svg[^"]+" alt="(.*?)"', page) == [
        "Toy: The letters in each word"
    ]
    latex = (toy.results / "toy/tables/mean_length.tex").read_text()
    assert "\\caption{The mean length of a word.}" in latex
    assert re.search(r"model: tiny.*\n5.500 \[", latex)


@with_toy
def test_a_new_study_is_in_check_and_plot(toy):
    shown = command(toy, "check", "my.yaml")
    assert re.search(r"Toy, on tiny\n.*\n +long enough +6\n.*\n +\| 00007▌", shown)
    drawn = command(toy, "plot", "results/mine", "--study", "toy", "--format", "svg")
    assert drawn == "results/mine/toy/figures/tiny/word_lengths.svg\n"
    assert "<!-- 00007 -->" in (toy.folder / drawn.strip()).read_text()


@with_toy
def test_a_new_study_is_in_the_python_functions_and_the_reference(toy):
    code = """
import answerlens, json
from answerlens.reference import reference
run = answerlens.open_run("results/mine")
mean = run.table("toy/tables/mean_length.tsv")["letters"].item()
print(json.dumps([run.answers("toy")["word"][0], mean, run.settings.toy.shortest, reference()]))
"""
    *found, reference = json.loads(python(toy, code))
    assert found == ["00007", 5.5, 5]  # a declared column stays text
    assert "| `shortest` | `1` | The fewest letters in a word that counts. |" in reference


@with_toy
def test_a_new_studys_setting_is_checked_and_its_method_recorded(toy, monkeypatch):
    record = json.loads(
        (toy.results / "provenance/toy+tiny+tables+mean_length.tsv.json").read_text()
    )
    assert record["recipe"]["params"] == {"shortest": 5, "method": 2}
    monkeypatch.setitem(toy.config["toy"], "shortst", 2)
    assert "the nearest known one is 'shortest'" in toy.run("--dry-run", fails=True)
    monkeypatch.undo()
    toy.command()  # writes the configuration back


@each_study
@pytest.mark.parametrize("kind", ["figures", "claims"])
def test_the_declared_names_are_those_of_the_functions(name, kind):
    declared = STUDIES[name].declared
    functions = {
        key
        for key, value in vars(import_module(f"answerlens.{name}.analysis.{kind}")).items()
        if inspect.isfunction(own := getattr(value, "func", value))  # also behind a partial
        if own.__module__.endswith(kind) and key[0] != "_"
    }
    names = set(declared.claims if kind == "claims" else declared.figure_captions)
    assert functions == names - set(declared.parts)
    assert all(callable(STUDIES[name].function(kind, each)) for each in names)


def test_the_rules_that_a_study_names_exist(tmp_path):
    """A rule that is renamed would otherwise fall back to its first method, and go unchecked."""
    rules = Project(tmp_path, both_studies("a/b")).run("--list-rules").split()
    for study in STUDIES.values():
        assert {*study.methods, *study.checked_rules} <= set(rules)


def test_the_manuals_examples_are_the_toy_studys():
    page = (ROOT / "docs/architecture.md").read_text()
    toy = "".join(path.read_text() for path in TOY.rglob("*") if path.suffix in (".py", ".yaml"))
    examples = re.findall(r"```\w+\n(.*?)```", re.sub("  # .*", "", page), re.S)
    assert [example in toy for example in examples] == [True] * 4


def test_the_declarations_import_nothing_heavy():
    code = "import sys, answerlens.studies; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pandas", "matplotlib", "torch"}.intersection(loaded)


def test_only_the_list_and_the_upgrade_from_010_name_a_study():
    files = [*(ROOT / "workflow").rglob("*.*"), ROOT / "Snakefile"]
    naming = {
        path.name
        for path in files
        if path.suffix in ("", ".py", ".smk", ".html") and "scripts" not in path.parts
        if not path.name.startswith(tuple(STUDIES))
        and STUDIES.keys().isdisjoint(path.relative_to(ROOT).parts)
        and re.search(rf"""["'./]({"|".join(STUDIES)})\b""", path.read_text())
    }
    assert naming == {"studies.py", "upgrade.py"}
