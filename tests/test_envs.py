"""The conda environments and the install commands agree with the package and with its rules."""

import ast
import re
import subprocess
import sys
import tomllib
from functools import cache
from importlib.metadata import packages_distributions

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from answerlens.engine import quantized
from answerlens.io.shipped import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
FILES = {file.stem: yaml.safe_load(file.read_text()) for file in (ROOT / "envs").glob("*.yaml")}
environments = pytest.mark.parametrize("name", sorted(FILES))

# transformers imports these for a checkpoint that has only tokenizer.model.
UNSEEN = {"sentencepiece", "protobuf"}
# What these scripts import of each study, by its name.
BY_NAME = {
    "plot_figure": ["*/*/figures.py"],
    "plot_figures": ["*/*/figures.py"],
    "write_report": ["*/study.py", "*/*/claims.py", "*/*/examples.py"],
}
# Between them, these have every rule.
SECTIONS = [
    ["qa={data: sample}"],
    [
        "subspaces={statements: Snakefile, train_layers: {seeds: 1}, "
        "augment: {model: a/b, local: true}}"
    ],
]


def requirements(lines):
    parsed = [Requirement(line) for line in lines if line and not line.startswith("#")]
    return {canonicalize_name(each.name): each.specifier for each in parsed}


def pins(lines):
    wanted = {name: str(specifier) for name, specifier in requirements(lines).items()}
    assert all(re.fullmatch(r"==[\w.]+", specifier) for specifier in wanted.values()), wanted
    return {name: specifier.removeprefix("==") for name, specifier in wanted.items()}


def pins_of(name):
    return pins(FILES[name]["dependencies"][-1]["pip"])


TESTED = pins((ROOT / "constraints.txt").read_text().splitlines())
RANGES = requirements(PROJECT["dependencies"])
EXTRA = {name: TESTED[name] for name in requirements(PROJECT["optional-dependencies"]["quantized"])}


@cache
def imports_of(file):
    """Every module named anywhere in a file, as a function's own imports run too."""
    found = set()
    code = re.sub(r"^if TYPE_CHECKING:\n(    .*\n|\n)*", "", file.read_text(), flags=re.M)
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            found |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return found


def libraries_of(script):
    """The top-level modules that a script may import, itself or through the package."""
    files, seen = [script], set()
    for pattern in BY_NAME.get(script.stem, ()):
        files += (ROOT / "workflow/answerlens").glob(pattern)
    while files:
        for module in imports_of(files.pop()) - seen:
            seen.add(module)
            if (file := ROOT / "workflow" / f"{module.replace('.', '/')}.py").is_file():
                files.append(file)
    return {module.partition(".")[0] for module in seen} - sys.stdlib_module_names - {"answerlens"}


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    """By the environment that Snakemake gives them, under the papers' configuration and more."""
    folder = tmp_path_factory.mktemp("rules")
    (folder / "Snakefile").write_text(
        f"include: {str(ROOT / 'Snakefile')!r}\n"
        "for each in workflow.rules:\n"
        "    if each.is_script:\n"
        "        print('script', Path(each.conda_env).stem, Path(each.script).name)\n"
    )
    command = ["-m", "snakemake", "--list-rules", "--configfile", ROOT / "config/config.yaml"]
    command += ["--config"]
    printed = "".join(
        subprocess.check_output([sys.executable, *command, *own], cwd=folder, text=True)
        for own in SECTIONS
    )
    found = {name: set() for name in FILES}
    for name, script in re.findall(r"^script (\w+) (\S+)$", printed, re.M):
        found[name].add(ROOT / "workflow/scripts" / script)
    return found


def test_the_tested_versions_are_in_the_packages_ranges():
    assert [name for name in RANGES if TESTED[name] not in RANGES[name]] == []


@environments
def test_versions_are_the_tested_ones(name):
    own = pins_of(name)
    differing = {each for each in own.keys() & TESTED.keys() if own[each] != TESTED[each]}
    assert differing == set()
    assert [each for each in own.keys() & RANGES.keys() if own[each] not in RANGES[each]] == []


@environments
def test_an_environment_needs_only_conda_forge_and_the_oldest_python(name):
    oldest = PROJECT["requires-python"].removeprefix(">=")
    assert oldest == (ROOT / ".python-version").read_text().strip()
    assert FILES[name]["channels"] == ["conda-forge"]
    assert f"python={oldest}" in FILES[name]["dependencies"]
    assert "answerlens" not in pins_of(name)


@pytest.mark.parametrize("name", ["models", "tables"])
def test_an_environment_has_what_its_rules_import(name, scripts):
    own, distributions = set(pins_of(name)), packages_distributions()
    for script in scripts[name]:
        lacking = {
            module
            for module in libraries_of(script) - {"awq"}  # imported only on the paper's stack
            if not own.intersection(map(canonicalize_name, distributions.get(module, [module])))
        }
        assert not lacking, f"{script.name} imports {lacking}"
    assert ("torch" in own) == (name == "models")


def test_every_script_has_an_environment(scripts):
    every = set((ROOT / "workflow/scripts").glob("*.py"))
    assert scripts["models"] | scripts["tables"] == every


def test_model_jobs_have_todays_quantization_libraries():
    assert EXTRA.items() <= pins_of("models").items()
    assert set(pins_of("models")) >= UNSEEN
    assert set(EXTRA) == {name for names in quantized.TODAYS_LIBRARIES.values() for name in names}


def test_the_papers_stack_is_in_the_packages_ranges():
    lines = (ROOT / "envs/paper-stack.txt").read_text().splitlines()
    own = pins(line.partition("#")[0].strip() for line in lines)
    assert [each for each in own.keys() & RANGES.keys() if own[each] not in RANGES[each]] == []
    assert "gptqmodel" not in own  # transformers would prefer it


def test_the_message_and_the_manual_install_the_extra():
    assert pins(word for word in quantized.INSTALL.split() if "==" in word) == EXTRA
    assert quantized.INSTALL in (ROOT / "docs/quantized.md").read_text()
