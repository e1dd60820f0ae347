"""Which models load, which are refused, and how their texts are framed."""

import json
import logging
import shutil

import pytest
import torch
from transformers import AutoTokenizer

import plain
import tiny
from answerlens.engine.greedy import screened
from answerlens.engine.kernels import Scoring
from answerlens.engine.loading import load_model
from answerlens.engine.proof import computing_in_float32
from answerlens.errors import InputError
from answerlens.hub.models import fetch_model
from test_engine import PROMPTS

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


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_a_model_whose_tokens_see_later_ones_is_refused(dtype, llama):
    change(llama / "config.json", is_causal=False)
    with pytest.raises(InputError, match="depends on the tokens after it"):
        load(llama, dtype=dtype)


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_a_tree_whose_scores_are_a_little_off_is_not_used(dtype, tiny_folder, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "answerlens")
    monkeypatch.setattr(
        "answerlens.engine.attention.Scoring", lambda scale, *rest: Scoring(1.05 * scale, *rest)
    )
    assert load(tiny_folder("llama"), dtype=dtype).network.batching == "padded"
    assert caplog.text.count("cannot share prefixes") == 1


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_a_fault_that_every_way_has_is_refused(dtype, tiny_folder, monkeypatch):
    monkeypatch.setattr("answerlens.engine.shortcuts._rms_norm", lambda norm, x: x * norm.weight)
    with pytest.raises(InputError, match="states are not those of its own forward pass"):
        load(tiny_folder("llama"), dtype=dtype)


def test_the_proof_widens_a_quantized_layers_scales():
    class Quantized(torch.nn.Module):
        def forward(self, x):
            return x @ (self.scales * self.integers)

    layer = Quantized()
    layer.register_buffer("scales", torch.full([2], 0.5, dtype=torch.float16))
    layer.register_buffer("integers", torch.eye(2, dtype=torch.int8))
    with computing_in_float32(torch.nn.ModuleList([layer])):
        assert layer(torch.tensor([1e6, 1])).tolist() == [5e5, 0.5]
    assert (layer.scales.dtype, layer.integers.dtype) == (torch.float16, torch.int8)


def test_the_proof_widens_one_block_at_a_time(tiny_folder):
    model, wide = plain.load(tiny_folder("llama")).half(), []

    def count(*_):
        wide.append(sum(weight.dtype == torch.float32 for weight in model.parameters()))

    with computing_in_float32(model):
        for layer in model.modules():
            layer.register_forward_pre_hook(count)
        logits = model(torch.tensor([[5, 6, 7]])).logits
    count()
    assert (max(wide), wide[-1]) == (9 + 2, 0)  # a block's, the final norm's and the head's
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
    def fail(*_, **__):
        raise error or torch.empty(2**60, dtype=torch.uint8)

    monkeypatch.setattr("answerlens.engine.proof.run", fail)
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


def test_weights_that_are_cut_short_say_so(tiny_folder, tmp_path):
    weights = shutil.copytree(tiny_folder("llama"), tmp_path / "cut") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"cut is damaged or cut short .* download it again"):
        load_model(fetch_model(str(weights.parent)), device="cpu")
