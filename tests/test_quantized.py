"""GPTQ and AWQ checkpoints through the workflow, on today's stack and on the paper's."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import h5py
import pytest
from transformers import AutoTokenizer

import plain
import quantize
import stacks
from answerlens.engine import quantized
from answerlens.errors import InputError
from answerlens.hub.models import fetch_model
from project import Project

pytestmark = pytest.mark.xdist_group("quantized")


class Variant(NamedTuple):
    method: str
    dtype: str
    act_order: bool = False

    def save(self, llama, folder, write=quantize.quantize):
        return stacks.save_checkpoint(llama, folder, self.method, write, self.act_order)


# The first two are as in the paper, and run both studies. The others have a CPU's precision.
METHODS = ["gptq", "awq"]
MODELS = {
    "gptq": Variant("gptq", "float16"),
    "awq": Variant("awq", "float16"),
    "gptq-act-order": Variant("gptq", "float32", act_order=True),
    "awq-float32": Variant("awq", "float32"),
}
methods = pytest.mark.parametrize("method", METHODS)
variants = pytest.mark.parametrize("name", MODELS)

TOLERANCE = 5e-3
LIBRARIES = {
    "today": {"gptq": "gptqmodel", "awq": "gptqmodel"},
    "paper": {"gptq": "auto_gptq", "awq": "awq"},
}


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return stacks.save_taught_llama(tmp_path_factory.mktemp("llama"))


@pytest.fixture(scope="module")
def dequantized(llama, tmp_path_factory):
    return {
        name: plain.load(variant.save(llama, tmp_path_factory.mktemp(name), quantize.dequantize))
        for name, variant in MODELS.items()
    }


@pytest.fixture(scope="module", params=stacks.VARIABLES)
def run(request, tmp_path_factory):
    python = stacks.python_of(request.param)
    llama, folder = request.getfixturevalue("llama"), tmp_path_factory.mktemp(request.param)
    models = {
        name: {"source": str(variant.save(llama, folder / name)), "dtype": variant.dtype}
        for name, variant in MODELS.items()
    }
    studies = {
        "subspaces": {"data": "questions.jsonl", "limit": 4},
        "recall": {"data": "facts.json", "ablation_pairs": 2},
    }
    project = Project(folder, {"models": models, **studies}, python=python)
    project.stack = request.param
    project.run(
        *(f"subspaces/{name}/states/0.h5" for name in MODELS),
        *(f"subspaces/{name}/tables/table5_similarity.tsv" for name in METHODS),
        *(f"recall/{name}/ablation.tsv" for name in METHODS),
        cores=1,
    )
    return project


def states_file(run, study, method):
    return h5py.File(run.results / study / method / "states/0.h5")


def check_states(file, reference, texts):
    assert len(texts) == len(file["residual"]) > 0
    for index, tokens in enumerate(texts):
        residual, output, _ = plain.states(reference, tokens)
        assert plain.relative_error(file["residual"][index], residual) < TOLERANCE
        assert plain.relative_error(file["output"][index], output) < TOLERANCE


@variants
def test_the_layers_come_from_the_stacks_own_library(run, name):
    method, dtype, _ = MODELS[name]
    for study in ("subspaces", "recall") if name in METHODS else ("subspaces",):
        with states_file(run, study, name) as file:
            assert file.attrs["quantization"].split()[0] == LIBRARIES[run.stack][method]
            assert file.attrs["transformers"][0] == {"today": "5", "paper": "4"}[run.stack]
            assert file["residual"].dtype == dtype


@variants
def test_answers_states_equal_those_of_the_dequantized_weights(run, name, llama, dequantized):
    answers = run.table("subspaces/answers.tsv")
    texts = AutoTokenizer.from_pretrained(llama)(list(answers.text)).input_ids
    assert min(map(len, texts)) > stacks.WINDOW
    with states_file(run, "subspaces", name) as file:
        assert sorted(file["row"]) == list(answers.index)
        texts = [texts[row] for row in file["row"]]
        check_states(file, dequantized[name], texts)
        # The tolerance is tight enough to tell four bits from the weights they were made of.
        with pytest.raises(AssertionError):
            check_states(file, plain.load(llama), texts)


@methods
def test_the_states_reach_the_papers_table(run, method):
    table = run.table(f"subspaces/{method}/tables/table5_similarity.tsv")
    assert len(table)
    assert table[["true_own", "cross", "false_own"]].stack().between(-1, 1).all()


@methods
def test_queries_states_equal_those_of_the_dequantized_weights(run, method, llama, dequantized):
    answers = run.table(f"recall/{method}/answers.tsv")
    assert {"correct", "wrong"} <= set(answers.outcome)
    prompts = AutoTokenizer.from_pretrained(llama)(list(answers.prompt)).input_ids
    generated = [list(map(int, str(tokens).split())) for tokens in answers.tokens]
    with states_file(run, "recall", method) as file:
        places = zip(file["row"], file["step"], strict=True)
        texts = [prompts[row] + generated[row][:step] for row, step in places]
        check_states(file, dequantized[method], texts)


@methods
def test_ablation_equals_that_of_the_dequantized_weights(run, method, llama, dequantized):
    prompts = run.table(f"recall/{method}/answers.tsv").prompt
    cells = run.table(f"recall/{method}/ablation.tsv").query("step == 0")
    strongest = cells.loc[cells.effect.abs().nlargest(5).index]
    assert strongest.effect.abs().min() > 0.1
    tokenizer, reference = AutoTokenizer.from_pretrained(llama), dequantized[method]
    for cell in strongest.itertuples():
        tokens = tokenizer(prompts[cell.row]).input_ids
        zero = (int(cell.module == "mlp"), cell.layer - 1, cell.position)
        clean, ablated = (plain.next_probabilities(reference, tokens, z) for z in (None, zero))
        assert cell.effect == pytest.approx((clean - ablated)[cell.token], abs=2e-2)


def test_a_real_awq_model_passes_the_proof_in_float32(real_models, tmp_path):
    """Over 30 layers, the libraries' own float16 products would err by more than it allows."""
    python = stacks.python_of("today")
    source = Path(fetch_model("HuggingFaceTB/SmolLM2-135M-Instruct").folder)
    quantize.quantize(source, tmp_path / "smol", "awq", group_size=64)
    config = {"models": {"smol": {"source": "./smol"}}, "recall": {"data": "facts.json"}}
    project = Project(tmp_path, config, python=python)
    project.run("models/smol/head.safetensors", cores=1)
    assert (project.results / "models/smol/head.safetensors").is_file()


def printed_command(message):
    return shlex.split(re.search(r"Run `(.*?)`", message)[1])


def test_a_run_without_the_library_stops_at_once_and_names_it(llama, tmp_path):
    if quantized._installed("gptqmodel"):
        pytest.skip("needs an environment without gptqmodel")
    models = {"m": {"source": str(stacks.save_checkpoint(llama, tmp_path / "m", "gptq"))}}
    project = Project(tmp_path, {"models": models, "recall": {"data": "facts.json"}})
    output = project.run("recall/m/answers.tsv", fails=True, cores=1)
    assert re.search("quantized with GPTQ, and needs what is not installed: .*gptqmodel", output)
    assert printed_command(output)[:4] == [sys.executable, "-m", "pip", "install"]
    assert "Traceback" not in output
    assert not list(project.results.rglob("*.*"))


@methods
def test_the_printed_command_gives_todays_stack(method, monkeypatch, tmp_path):
    """From a folder that is no checkout, it finds nothing to add there."""
    python = stacks.python_of("today")
    monkeypatch.setattr(quantized, "_installed", lambda _: False)
    with pytest.raises(InputError, match=method.upper()) as caught:
        quantized.require_library({"quantization_config": {"quant_method": method}})
    _, *arguments = printed_command(str(caught.value))
    assert set(quantized.TODAYS_LIBRARIES[method]) <= {a.partition("==")[0] for a in arguments}
    options = ["--dry-run", "--no-index", "--quiet", "--report", "report.json"]
    subprocess.run([python, *arguments, *options], cwd=tmp_path, check=True)
    assert json.loads((tmp_path / "report.json").read_text())["install"] == []


def test_the_papers_stack_is_pointed_to_its_environment(monkeypatch):
    monkeypatch.setattr(quantized, "_on_papers_stack", lambda: True)
    monkeypatch.setattr(quantized, "_installed", lambda name: name != "autoawq")
    quantized.require_library({"quantization_config": {"quant_method": "gptq"}})
    with pytest.raises(InputError, match=r"not installed: autoawq\..*make install-paper"):
        quantized.require_library({"quantization_config": {"quant_method": "awq"}})


@pytest.mark.parametrize(
    ("quantization", "named"),
    [
        ({"quant_method": "hqq"}, "hqq"),
        ({"quant_method": "awq", "version": "GEMV"}, "awq in the gemv layout"),
    ],
)
def test_other_quantizations_are_refused_by_name(quantization, named):
    with pytest.raises(InputError, match=f"quantized with {named}, which answerlens does not load"):
        quantized.require_library({"quantization_config": quantization})
