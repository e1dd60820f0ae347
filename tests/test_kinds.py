"""Vision-language checkpoints load as their text models, and other kinds are refused."""

import pytest
import torch
import transformers as hf

import tiny
from answerlens.engine.kinds import fetch_loadable, require_causal_model
from answerlens.engine.loading import load_weights
from answerlens.errors import InputError
from answerlens.hub.models import fetch_model
from loaded import adapt, error, load

TEXT = {**tiny.LLAMA, "vocab_size": 1200, "head_dim": 16, "bos_token_id": 0, "eos_token_id": 0}
VISION = {**tiny.SHAPE, "intermediate_size": 32, "image_size": 28, "patch_size": 14}
QWEN_VISION = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "out_hidden_size": 64}
ROTATION = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 3, 3]}
CONFIGS = {
    "llava": {"text_config": TEXT | {"model_type": "llama"}, "vision_config": VISION},
    "gemma3": {"text_config": TEXT, "vision_config": VISION, "mm_tokens_per_image": 4},
    "qwen2_5_vl": {
        "text_config": TEXT | {"rope_parameters": ROTATION},
        "vision_config": QWEN_VISION | {"num_heads": 2},
    },
    "qwen3_5": {
        "text_config": TEXT | {"layer_types": ["linear_attention", *2 * ["full_attention"]]},
        "vision_config": QWEN_VISION | {"num_heads": 2},
    },
}


@pytest.fixture(scope="module", params=CONFIGS)
def published(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    tiny.save_byte_tokenizer(folder)
    torch.manual_seed(0)
    config = hf.AutoConfig.for_model(request.param, **CONFIGS[request.param])
    model = hf.AutoModelForImageTextToText.from_config(config)
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.1 * torch.randn_like(weight)
    model.save_pretrained(folder)
    return folder


def whole(folder):
    return hf.AutoModelForImageTextToText.from_pretrained(folder)


def test_the_text_model_gives_the_states_of_the_whole(published):
    assert error(load(published), whole(published)) < 1e-4


@pytest.mark.parametrize("seed", [None, 0])
def test_the_vision_tower_is_not_kept(published, seed):
    def of_the_tower(model):
        return [name for name in model.state_dict() if "vision_tower" in name or "visual" in name]

    assert of_the_tower(whole(published))
    assert not of_the_tower(load_weights(fetch_model(str(published)), None, ["cpu"], seed))


def test_an_adapter_that_was_trained_on_the_whole(published, tmp_path):
    reference = adapt(whole(published))
    reference.save_pretrained(tmp_path)
    assert error(load(tmp_path), reference) < 1e-4


OWN_CODE = {"auto_map": {"AutoModelForCausalLM": "own.Model"}}


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"model_type": "bert", "architectures": ["BertModel"]}, r"an encoder \(bert\)"),
        ({"model_type": "modernbert"}, "an encoder "),
        ({"model_type": "t5"}, r"an encoder-decoder \(t5\)"),
        (hf.BartConfig().to_dict(), "an encoder-decoder"),
        (hf.WhisperConfig().to_dict(), "an encoder-decoder"),
        ({"model_type": "paligemma"}, "in both directions"),
        (hf.Gemma3TextConfig(use_bidirectional_attention=True).to_dict(), "in both directions"),
        ({"model_type": "vit"}, "'vit', which continues no text"),
        ({"model_type": "own", **OWN_CODE}, "needs remote code.*'own'"),
        ({"model_type": "llama", "architectures": ["OwnLM"], **OWN_CODE}, "remote code.*'OwnLM'"),
        ({"model_type": "llama9", "architectures": ["Llama9ForCausalLM"]}, "no type 'llama9'"),
        ({}, "no `model_type`"),
    ],
)
def test_other_kinds_are_refused_with_the_reason(config, reason):
    with pytest.raises(InputError, match=reason):
        require_causal_model(config)


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "phi3", "architectures": ["Phi3ForCausalLM"], **OWN_CODE},
        {"model_type": "mpt", "architectures": ["MPTForCausalLM"], **OWN_CODE},
        {"model_type": "bert", "is_decoder": True},
        {"model_type": "gpt2"},
    ],
)
def test_causal_models_that_look_like_those_are_let_through(config):
    assert require_causal_model(config) is None


@pytest.mark.parametrize(
    ("source", "reason"),
    [("google-bert/bert-base-uncased", "an encoder "), ("google-t5/t5-small", "encoder-decoder")],
)
def test_real_ones_are_refused_before_their_weights(
    source, reason, real_models, tmp_path, monkeypatch
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(InputError, match=reason):
        fetch_loadable(source)
    assert [path.name for path in tmp_path.glob("*/snapshots/*/*")] == ["config.json"]
