"""GPTQ and AWQ checkpoints through the workflow, on today's stack and on the paper's."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import pytest
from transformers import AutoTokenizer

import plain
import quantize
import stacks
from answerlens.engine import quantized
from answerlens.errors import InputError
from answerlens.hub.models import fetch_model
from loaded import adapt, change, plain_states, save_adapter
from project import Project

pytestmark = pytest.mark.xdist_group("quantized")


class Variant(NamedTuple):
    method: str
    dtype: str
    act_order: bool = False

    def save(self, llama, folder, write=quantize.quantize):
        return stacks.save_checkpoint(llama, folder, self.method, write, self.act_order)


# The first two are as in the paper, and each runs a study. The others have a CPU's precision.
STUDIES = {"gptq": "recall", "awq": "subspaces"}
MODELS = {
    "gptq": Variant("gptq", "float16"),
    "awq": Variant("awq", "float16"),
    "gptq-act-order": Variant("gptq", "float32", act_order=True),
    "awq-float32": Variant("awq", "float32"),
}
ADAPTED = ["gptq-act-order", "awq-float32"]
TEXTS = [[5, 6, 7], list(range(5, 10 + stacks.WINDOW))]
methods = pytest.mark.parametrize("method", STUDIES)

TOLERANCE = 5e-3
LIBRARIES = {
    "today": {"gptq": "gptqmodel", "awq": "gptqmodel"},
    "paper": {"gptq": "auto_gptq", "awq": "awq"},
}


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return stacks.save_taught_llama(tmp_path_factory.mktemp("llama"))


@pytest.fixture(scope="module")
def models(llama, tmp_path_factory):
    """The settings of each variant, and of a LoRA over some."""
    folder = tmp_path_factory.mktemp("quantized")
    found = {
        name: {"source": str(variant.save(llama, folder / name)), "dtype": variant.dtype}
        for name, variant in MODELS.items()
    }
    for name in ADAPTED:
        lora = save_adapter(llama, folder / f"{name}-lora")
        change(lora / "adapter_config.json", base_model_name_or_path=found[name]["source"])
        found[lora.name] = found[name] | {"source": str(lora)}
    return found


@pytest.fixture(scope="module")
def dequantized(llama, tmp_path_factory):
    folders = {
        name: variant.save(llama, tmp_path_factory.mktemp(name), quantize.dequantize)
        for name, variant in MODELS.items()
    }
    adapted = {f"{name}-lora": adapt(plain.load(folders[name])) for name in ADAPTED}
    return {name: plain.load(folder) for name, folder in folders.items()} | adapted


@pytest.fixture(scope="module", params=stacks.VARIABLES)
def stack(request):
    stacks.python_of(request.param)  # which skips before anything is built
    return request.param


def engine_results(stack, models, folder):
    """Most of a job's time goes to imports, so one process serves all the models."""
    (folder / "job.json").write_text(json.dumps({"models": models, "texts": TEXTS}))
    script = Path(__file__).with_name("stack_states.py")
    subprocess.run([stacks.python_of(stack), script, "job.json"], cwd=folder, check=True)
    return {name: dict(np.load(folder / f"{name}.npz")) for name in models}


@pytest.fixture(scope="module")
def results(stack, models, tmp_path_factory):
    return engine_results(stack, models, tmp_path_factory.mktemp(stack))


@pytest.fixture(scope="module")
def run(stack, models, tmp_path_factory):
    config = {
        "models": {name: models[name] for name in STUDIES},
        "subspaces": {"data": "questions.jsonl", "limit": 4},
        "recall": {"data": "facts.json", "ablation_pairs": 2},
    }
    project = Project(tmp_path_factory.mktemp(stack), config, python=stacks.python_of(stack))
    project.run("subspaces/awq/tables/table5_similarity.tsv", "recall/gptq/ablation.tsv", cores=1)
    return project


def states_file(run, method):
    return h5py.File(run.results / STUDIES[method] / method / "states/0.h5")


def check_states(file, reference, texts):
    assert len(texts) == len(file["residual"]) > 0
    for index, tokens in enumerate(texts):
        residual, output, _ = plain.states(reference, tokens)
        assert plain.relative_error(file["residual"][index], residual) < TOLERANCE
        assert plain.relative_error(file["output"][index], output) < TOLERANCE


@pytest.mark.parametrize("name", [*MODELS, *(f"{name}-lora" for name in ADAPTED)])
def test_states_equal_those_of_the_dequantized_weights(stack, results, name, llama, dequantized):
    found, variant = results[name], MODELS[name.removesuffix("-lora")]
    provenance = json.loads(str(found["provenance"]))
    assert provenance["quantization"].split()[0] == LIBRARIES[stack][variant.method]
    assert provenance["precision"] == variant.dtype
    assert plain.relative_error(found["layers"], plain_states(dequantized[name], TEXTS)) < TOLERANCE
    continued = plain_states(dequantized[name], [TEXTS[0] + found["tokens"][:-1].tolist()])
    assert plain.relative_error(found["generated"], continued[0, -1]) < TOLERANCE
    # The tolerance is tight enough to tell four bits from the weights they were made of.
    assert plain.relative_error(found["layers"], plain_states(plain.load(llama), TEXTS)) > TOLERANCE


@methods
def test_a_states_file_names_the_stacks_own_library(stack, run, method):
    with states_file(run, method) as file:
        assert file.attrs["quantization"].split()[0] == LIBRARIES[stack][method]
        assert file.attrs["transformers"][0] == {"today": "5", "paper": "4"}[stack]
        assert file["residual"].dtype == "float16"


def test_answers_states_equal_those_of_the_dequantized_weights(run, llama, dequantized):
    answers = run.table("subspaces/answers.tsv")
    texts = AutoTokenizer.from_pretrained(llama)(list(answers.text)).input_ids
    assert min(map(len, texts)) > stacks.WINDOW
    with states_file(run, "awq") as file:
        assert sorted(file["row"]) == list(answers.index)
        check_states(file, dequantized["awq"], [texts[row] for row in file["row"]])


def test_the_states_reach_the_papers_table(run):
    table = run.table("subspaces/awq/tables/table5_similarity.tsv")
    assert len(table)
    assert table[["true_own", "cross", "false_own"]].stack().between(-1, 1).all()


def test_queries_states_equal_those_of_the_dequantized_weights(run, llama, dequantized):
    answers = run.table("recall/gptq/answers.tsv")
    assert {"correct", "wrong"} <= set(answers.outcome)
    prompts = AutoTokenizer.from_pretrained(llama)(list(answers.prompt)).input_ids
    generated = [list(map(int, str(tokens).split())) for tokens in answers.tokens]
    with states_file(run, "gptq") as file:
        places = zip(file["row"], file["step"], strict=True)
        texts = [prompts[row] + generated[row][:step] for row, step in places]
        check_states(file, dequantized["gptq"], texts)


def test_ablation_equals_that_of_the_dequantized_weights(run, llama, dequantized):
    prompts = run.table("recall/gptq/answers.tsv").prompt
    cells = run.table("recall/gptq/ablation.tsv").query("step == 0")
    strongest = cells.loc[cells.effect.abs().nlargest(5).index]
    assert strongest.effect.abs().min() > 0.1
    tokenizer, reference = AutoTokenizer.from_pretrained(llama), dequantized["gptq"]
    for cell in strongest.itertuples():
        tokens = tokenizer(prompts[cell.row]).input_ids
        zero = (int(cell.module == "mlp"), cell.layer - 1, cell.position)
        clean, ablated = (plain.next_probabilities(reference, tokens, z) for z in (None, zero))
        assert cell.effect == pytest.approx((clean - ablated)[cell.token], abs=2e-2)


def test_a_real_awq_model_keeps_its_precision_in_float32(real_models, tmp_path):
    """Over 30 layers, the libraries' own float16 products would err by more than 0.002."""
    stacks.python_of("today")
    source = Path(fetch_model("HuggingFaceTB/SmolLM2-135M-Instruct").folder)
    quantize.quantize(source, tmp_path / "packed", "awq", group_size=64)
    quantize.dequantize(source, tmp_path / "plain", "awq", group_size=64)
    found = engine_results("today", {"smol": {"source": "./packed"}}, tmp_path)["smol"]
    expected = plain_states(plain.load(tmp_path / "plain"), TEXTS)
    assert plain.relative_error(found["layers"], expected) < 1e-3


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
