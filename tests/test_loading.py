"""Which models load, which are refused, and how their texts are framed."""

import json
import shutil
from dataclasses import replace

import pytest
import torch
from transformers import AutoTokenizer

import plain
import tiny
from answerlens.engine.architectures import describe
from answerlens.engine.greedy import screened
from answerlens.engine.loading import load_model
from answerlens.engine.proof import computing_in_float32
from answerlens.errors import InputError
from answerlens.hub.models import fetch_model
from test_engine import PROMPTS, TEXTS, check_states

PRECISIONS = ["float32", "float16", "bfloat16"]
TEMPLATE = (
    "<end>{% for m in messages %}[{{ m.role }}]\n{{ m.content }}<end>\n{% endfor %}"
    "{% if add_generation_prompt %}[assistant]\n{% endif %}"
)


def load(folder, **options):
    return load_model(fetch_model(str(folder)), device="cpu", **options)


@pytest.fixture
def llama(tiny_folder, tmp_path):
    return shutil.copytree(tiny_folder("llama"), tmp_path / "llama")


def change(path, **keys):
    path.write_text(json.dumps(json.loads(path.read_text()) | keys))


def test_an_unlisted_family_that_passes_the_proof_works(tmp_path):
    model = load(tiny.save_random_model(tmp_path, "gemma", head_dim=16))
    check_states(model, plain.load(tmp_path), model.vocabulary.encode(TEXTS), 8192)


@pytest.mark.parametrize(
    "family, changes, reason",
    [
        ("granite", {"residual_multiplier": 0.5}, "not the sums of its modules' outputs"),
        ("granite", {"logits_scaling": 4.0}, "does not unembed to its own logits"),
        ("bloom", {}, "'bloom' is not built like Llama"),
        ("opt", {"do_layer_norm_before": False}, "norms after each block"),
    ],
)
def test_a_model_that_fails_the_proof_is_refused_with_the_reason(family, changes, reason, tmp_path):
    folder = tiny.save_random_model(tmp_path, family, **changes)
    for dtype in PRECISIONS:
        with pytest.raises(InputError, match=reason):
            load(folder, dtype=dtype)


FAULTS = {
    "a missed norm": lambda block: {"mlp": block.mlp[1:]},
    "a scale that is 5% off": lambda block: {"scale": 1.05 * block.scale},
    "no rotation": lambda block: {"rotary": None},
    "a window": lambda block: {"window": 8},
    "a parallel MLP": lambda block: {"parallel": True},
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("dtype", PRECISIONS)
def test_a_fault_in_one_block_is_refused_in_every_precision(fault, dtype, tiny_folder, monkeypatch):
    def faulty(model):
        network = describe(model)
        network.blocks[-1] = replace(network.blocks[-1], **FAULTS[fault](network.blocks[-1]))
        return network

    monkeypatch.setattr("answerlens.engine.loading.describe", faulty)
    with pytest.raises(InputError, match="not the sums"):
        load(tiny_folder("llama"), dtype=dtype)


def test_the_proof_widens_a_quantized_layers_scales():
    class Quantized(torch.nn.Module):
        def forward(self, x):
            return x @ (self.scales * self.integers)

    layer = Quantized()
    layer.register_buffer("scales", torch.full([2], 0.5, dtype=torch.float16))
    layer.register_buffer("integers", torch.eye(2, dtype=torch.int8))
    with computing_in_float32(layer):
        assert layer(torch.tensor([1e6, 1])).tolist() == [5e5, 0.5]
    assert (layer.scales.dtype, layer.integers.dtype) == (torch.float16, torch.int8)


def test_the_proof_widens_one_layer_at_a_time(tiny_folder):
    model, wide = plain.load(tiny_folder("llama")).half(), []

    def count(*_):
        wide.append(sum(weight.dtype == torch.float32 for weight in model.parameters()))

    with computing_in_float32(model):
        for layer in model.modules():
            layer.register_forward_pre_hook(count)
        logits = model(torch.tensor([[5, 6, 7]])).logits
    count()
    assert (max(wide), wide[-1]) == (1, 0)
    assert torch.equal(logits, model.float()(torch.tensor([[5, 6, 7]])).logits)


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory."),
        RuntimeError("MPS backend out of memory (MPS allocated: 9.01 GB)"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        None,  # the CPU's own
    ],
)
def test_running_out_of_memory_is_not_blamed_on_the_architecture(error, tmp_path, monkeypatch):
    def fail(*_):
        raise error or torch.empty(2**60, dtype=torch.uint8)

    monkeypatch.setattr("answerlens.engine.proof.every_token_states", fail)
    with pytest.raises(InputError, match="Memory ran out in its first pass"):
        load(tiny.save_random_model(tmp_path, "gemma", head_dim=16))


def test_no_code_of_a_checkpoint_runs(llama):
    (llama / "own.py").write_text("raise SystemExit('it ran')")
    change(llama / "config.json", model_type="own", auto_map={"AutoConfig": "own.Config"})
    with pytest.raises(InputError, match="runs no code that comes with a checkpoint"):
        load(llama)


def test_missing_weights_are_not_made_up(llama):
    change(llama / "config.json", num_hidden_layers=4)
    with pytest.raises(InputError, match="lack 9 weights"):
        load(llama)


def test_weights_of_another_shape_are_not_made_up(llama):
    change(llama / "config.json", intermediate_size=64)
    with pytest.raises(InputError, match="other shapes"):
        load(llama)


def test_a_chat_template_frames_texts_as_transformers_does(llama):
    with pytest.raises(InputError, match="its tokenizer has none"):
        load(llama, chat=True)
    (llama / "chat_template.jinja").write_text(TEMPLATE)
    vocabulary = load(llama, chat=True, add_bos=True).vocabulary
    tokenizer, asked = AutoTokenizer.from_pretrained(llama), [{"role": "user", "content": "Why?"}]
    expected = tokenizer.apply_chat_template(asked, add_generation_prompt=True)["input_ids"]
    assert vocabulary.encode(["Why?"]) == [expected]
    [answered] = vocabulary.encode(["Why? So."], ["So."])
    assert tokenizer.decode(answered) == tokenizer.decode(expected) + "So."
    assert vocabulary.first_token("Why?", "Lima") == tokenizer("Lima")["input_ids"][0]
    assert len(vocabulary.spans("Why?")) == len(expected)


def test_add_bos_adds_one(llama):
    with_bos, without = (
        load(llama, add_bos=add).vocabulary.encode(PROMPTS[:1])[0] for add in (True, False)
    )
    assert with_bos == [0, *without]


def test_random_weights_are_seeded_and_not_the_trained_ones(llama):
    first, again, trained = (
        load(llama, random_seed=seed).network.unembed.weight for seed in (1, 1, None)
    )
    assert torch.equal(first, again)
    assert not torch.equal(first, trained)


def test_screening_chooses_as_float32_does_among_near_ties():
    torch.manual_seed(0)
    rows = (torch.randn(100, 1, 64) + 1e-3 * torch.randn(100, 20, 64) + 5).flatten(0, 1)
    outputs = torch.randn(300, 64)
    logits = outputs.double() @ rows.double().T
    chosen = logits.gather(1, screened(rows)(outputs)[:, None])[:, 0]
    assert (logits.amax(1) - chosen).max() < 5e-5
    assert ((outputs.bfloat16() @ rows.bfloat16().T).argmax(1) != logits.argmax(1)).any()
