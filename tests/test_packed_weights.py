"""bitsandbytes and compressed-tensors models, beside plain transformers on the same checkpoint."""

import subprocess
import sys

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig

import plain
import tiny
from answerlens.engine import quantized
from answerlens.engine.bitsandbytes_layers import (
    import_bitsandbytes,
    quantize_only_weights,
    round_inputs,
)
from answerlens.errors import InputError
from answerlens.studies import load_settings
from loaded import TEXTS, adapt, error, load, plain_states, states

SAVED = {
    "4bit": {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4"},
    "8bit": {"load_in_8bit": True},
    "qlora": {
        "load_in_4bit": True,
        "bnb_4bit_quant_type": "fp4",
        "bnb_4bit_use_double_quant": True,
        "bnb_4bit_compute_dtype": "bfloat16",
        "bnb_4bit_quant_storage": "bfloat16",
    },
}
ROUNDED_INPUTS = 5e-2  # how far the library's own rounding of a layer's inputs moves a state


def from_pretrained(source, dtype="float32", **options):
    import_bitsandbytes()
    return AutoModelForCausalLM.from_pretrained(source, dtype=dtype, device_map="cpu", **options)


def save(model, source, folder):
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(source).save_pretrained(folder)
    return folder


def save_packed(source, folder, kind):
    config = BitsAndBytesConfig(**SAVED[kind])
    return save(from_pretrained(source, quantization_config=config), source, folder)


@pytest.mark.parametrize("family", ["llama", "gpt2"])
@pytest.mark.parametrize("kind", SAVED)
def test_a_saved_checkpoint_gives_the_states_of_transformers(kind, family, tiny_folder, tmp_path):
    folder = save_packed(tiny_folder(family), tmp_path, kind)
    model, unpacked = load(folder), from_pretrained(folder).dequantize()
    assert error(load(folder, exact_inputs=True), unpacked) < 1e-4
    assert error(model, from_pretrained(folder)) < ROUNDED_INPUTS
    assert error(model, plain.load(tiny_folder(family))) > 1e-3
    assert error(load(folder, dtype="bfloat16"), unpacked) < 5e-2
    assert model.provenance["quantization"].startswith("bitsandbytes 0.")


@pytest.mark.parametrize("bits", ["4bit", "8bit"])
def test_a_half_precision_checkpoint_runs_in_float32_on_a_cpu(bits, tiny_folder, tmp_path):
    source, config = tiny_folder("llama"), BitsAndBytesConfig(**SAVED[bits])
    folder = save(from_pretrained(source, "bfloat16", quantization_config=config), source, tmp_path)
    model = load(folder)
    assert model.provenance["precision"] == "float32"
    assert error(model, from_pretrained(folder, "bfloat16")) < ROUNDED_INPUTS


@pytest.mark.parametrize("bits", ["4bit", "8bit"])
def test_quantizing_at_load_equals_the_saved_checkpoint(bits, tiny_folder, tmp_path):
    folder = save_packed(tiny_folder("llama"), tmp_path, bits)
    assert (states(load(tiny_folder("llama"), quantize=bits)) == states(load(folder))).all()
    with pytest.raises(InputError, match="quantized already"):
        load(folder, quantize=bits)


@pytest.mark.parametrize("threshold", [0.0, 6.0])
def test_an_8_bit_layer_treats_each_token_as_the_library_does_one_alone(threshold, tiny_folder):
    config = BitsAndBytesConfig(load_in_8bit=True, llm_int8_threshold=threshold)
    ours, theirs = (from_pretrained(tiny_folder("gpt2"), quantization_config=config) for _ in "12")
    quantize_only_weights(ours, torch.float32)
    round_inputs(ours)
    ours, theirs = (
        model.transformer.h[0].mlp.c_fc.requires_grad_(False) for model in (ours, theirs)
    )
    tokens = 3 * torch.randn(20, 64, generator=torch.Generator().manual_seed(0))
    alone = torch.cat([theirs(token[None]) for token in tokens])
    assert plain.relative_error(ours(tokens), alone) < 1e-4
    assert (plain.relative_error(theirs(tokens), alone) > 1e-3) == bool(threshold)
    assert ours(torch.zeros(1, 64)).isfinite().all()


@pytest.mark.parametrize(("bits", "tolerance"), [("4bit", 0.03), ("8bit", 0.1)])
def test_a_real_model_gives_the_states_of_transformers(bits, tolerance, real_models, tmp_path):
    """In eight bits, transformers differs from itself by as much when a text goes on."""
    folder = save_packed("HuggingFaceTB/SmolLM2-135M-Instruct", tmp_path, bits)
    model, reference = load(folder), from_pretrained(folder)
    texts = model.vocabulary.encode(["The capital city of Peru is", "Water boils at"])
    assert error(model, reference, texts) < tolerance
    exact = load(folder, exact_inputs=True)
    assert error(exact, from_pretrained(folder).dequantize(), texts) < 1e-4


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("options", [{}, {"use_dora": True}, {"target_modules": ["lm_head"]}])
@pytest.mark.parametrize("bits", ["4bit", "8bit"])
def test_an_adapter_over_a_quantized_base(bits, options, tiny_folder, tmp_path):
    base = save_packed(tiny_folder("llama"), tmp_path / "base", bits)
    reference = adapt(from_pretrained(base).dequantize(), **options)
    reference.save_pretrained(tmp_path / "lora")
    model = load(tmp_path / "lora", exact_inputs=True)
    assert error(model, reference) < 1e-4
    assert error(load(tmp_path / "lora"), reference) < ROUNDED_INPUTS
    expected = reference(torch.tensor(TEXTS[:1])).logits[0, -1].detach()
    logits = model.network.unembed.weight @ torch.tensor(states(model)[0, -1])
    assert plain.relative_error(logits, expected) < 1e-4


def test_bitsandbytes_fetches_no_kernel():
    program = (
        "import sys, kernels\n"
        "kernels.get_kernel = lambda *_, **__: sys.exit('it asked for one')\n"
        "from answerlens.engine.bitsandbytes_layers import import_bitsandbytes\n"
        "import_bitsandbytes()\n"
        "assert 'bitsandbytes' in sys.modules and sys.modules['kernels'] is kernels"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def save_compressed(source, folder, schemes):
    """Rounded to nearest by the library itself. `schemes` are its presets, with their layers."""
    from compressed_tensors import quantization
    from compressed_tensors.compressors import ModelCompressor
    from compressed_tensors.quantization.utils import calculate_qparams

    model = plain.load(source)
    config = quantization.QuantizationConfig(config_groups=schemes, ignore=["lm_head"])
    quantization.apply_quantization_config(model, config)
    for layer in model.modules():
        if scheme := getattr(layer, "quantization_scheme", None):
            groups = layer.weight.view(*layer.weight_scale.shape, -1)
            scale, zero = calculate_qparams(groups.amin(-1), groups.amax(-1), scheme.weights)
            layer.weight_scale.data = scale
            if hasattr(layer, "weight_zero_point"):
                layer.weight_zero_point.data = zero
    compressor = ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    compressor.update_config(save(model, source, folder))
    return folder


@pytest.mark.parametrize(
    "schemes",
    [
        {"W4A16": ["Linear"]},
        {"W4A16_ASYM": ["Linear"]},
        {"W8A8": ["Linear"]},
        {"FP8_DYNAMIC": ["Linear"]},
        {"W8A16": ["re:.*self_attn.*proj"], "W4A16": ["re:.*mlp.*proj"]},
    ],
    ids="+".join,
)
def test_compressed_tensors_give_the_states_of_transformers(schemes, tmp_path):
    from compressed_tensors.quantization import disable_quantization

    source = tiny.save_random_model(tmp_path / "plain", "llama", hidden_size=128)
    folder = save_compressed(source, tmp_path / "packed", schemes)
    model, reference = load(folder), from_pretrained(folder)
    plain_states(reference)  # which unpacks it
    if any("A16" not in name for name in schemes):
        assert error(model, reference) < 0.3
        reference.apply(disable_quantization)  # of the layers' inputs
    assert error(model, reference) < 1e-4 < error(model, plain.load(source))
    assert model.provenance["quantization"].startswith("compressed-tensors 0.")


@pytest.mark.parametrize("method", quantized.OWN_LIBRARIES)
def test_a_missing_library_is_named(method, monkeypatch):
    monkeypatch.setattr(quantized, "_installed", lambda _: False)
    with pytest.raises(InputError, match=f"-m pip install {method}`"):
        quantized.require_library({"quantization_config": {"quant_method": method}})


def test_records_and_recipes_name_quantize_only_where_it_is_set():
    models = {"whole": {"source": "a"}, "packed": {"source": "a", "quantize": "4bit"}}
    settings = load_settings({"run": "a", "models": models, "recall": {"data": "sample"}})
    for name, bits in {"whole": "absent", "packed": "4bit"}.items():
        assert settings.record()["models"][name].get("quantize", "absent") == bits
        assert settings.loading(name, "recall").get("quantize", "absent") == bits
