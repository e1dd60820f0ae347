"""Loading a checkpoint, ready for the engine."""

from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from answerlens.engine import proof, quantized
from answerlens.engine.architectures import FAMILIES, describe, own_attention
from answerlens.engine.batches import explaining_memory
from answerlens.engine.devices import choose_device
from answerlens.engine.network import Network
from answerlens.errors import InputError
from answerlens.files import read_json
from answerlens.hub.models import Checkpoint
from answerlens.progress import log
from answerlens.vocabulary import SLOT, Vocabulary

DTYPE_ARGUMENT = "torch_dtype" if transformers.__version__.startswith("4.") else "dtype"


@dataclass(frozen=True)
class Model:
    network: Network
    vocabulary: Vocabulary
    provenance: dict[str, str]  # what a result file records of the model and the libraries


def load_model(
    checkpoint: Checkpoint,
    *,
    dtype: str | None = None,
    add_bos: bool = False,
    chat: bool = False,
    device: str = "auto",
    gpus: int = 1,
    random_seed: int | None = None,
) -> Model:
    """Loads and proves a model. With `random_seed`, it has the same shape and untrained weights."""
    device = choose_device(device)
    log.info("Loading %s on %s", checkpoint.source, device)
    transformers.logging.disable_progress_bar()
    try:
        with explaining_memory("for its weights"):
            model = _load_weights(Path(checkpoint.folder), dtype, device, random_seed)
        config = model.config.get_text_config()
        vocabulary = _load_vocabulary(checkpoint.folder, config, add_bos, chat)
        network = _proven(model, vocabulary.encode([proof.TEXT])[0])
    except (InputError, OSError, SafetensorError) as error:
        raise InputError(f"Model {checkpoint.source}: {error}") from None
    provenance = {
        "model": checkpoint.source,
        "revision": checkpoint.revision,
        "weights": "trained" if random_seed is None else "random",
        "precision": network.precision,
        "quantization": quantized.library_of(model),
        "device": device,
        **{name: version(name) for name in ("torch", "transformers", "tokenizers")},
    }
    return Model(network, vocabulary, provenance)


def _proven(model: Any, tokens: list[int]) -> Network:
    try:
        with explaining_memory("in its first pass"):
            network = describe(model)
            proof.speed_up_and_prove(model, network, tokens[: network.context])
    except (AttributeError, TypeError, ValueError, RuntimeError) as error:
        if (family := model.config.model_type) in FAMILIES:
            raise
        raise InputError(
            f"It is refused: the type '{family}' is not built like Llama ({error}). "
            f"The known types are {', '.join(FAMILIES)}."
        ) from None
    return network


def _load_weights(folder: Path, dtype: str | None, device: str, random_seed: int | None) -> Any:
    described = read_json(folder / "config.json")
    family = described.get("model_type")
    if family not in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        raise InputError(
            f"transformers {transformers.__version__} has no causal language model of type "
            f"'{family}', and answerlens runs no code that comes with a checkpoint."
        )
    saved = described.get("dtype") or described.get("torch_dtype") or "float32"
    options: dict[str, Any] = {
        DTYPE_ARGUMENT: getattr(torch, dtype or (saved if device == "cuda" else "float32")),
        "attn_implementation": own_attention(
            family
        ),  # or the checkpoint may name a kernel to download
        "trust_remote_code": False,
    }
    if random_seed is not None:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        vars(config).pop("quantization_config", None)
        torch.manual_seed(random_seed)  # drawn on the CPU, so that shards agree on any GPU
        model = AutoModelForCausalLM.from_config(config, **options)
    else:
        quantized.require_library(described)
        options |= quantized.loading_options(described, device)
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            folder, weights_only=True, output_loading_info=True, **options
        )
        model, report = loaded
        if missing := sorted(report["missing_keys"]):
            raise InputError(f"Its files lack {len(missing)} weights, such as {missing[0]}.")
    placed = model if "device_map" in options else model.to(device)
    return placed.eval().requires_grad_(False)


def _load_vocabulary(folder: str, config: Any, add_bos: bool, chat: bool) -> Vocabulary:
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (ValueError, TypeError) as error:
        raise InputError(f"Its tokenizer does not load: {error}") from None
    if not tokenizer(proof.TEXT, add_special_tokens=False)["input_ids"]:
        raise InputError("Its folder has no tokenizer files.")
    prefix, around = [], _render(tokenizer, "user") if chat else None
    start = tokenizer(around[0] if around else proof.TEXT, add_special_tokens=not chat)["input_ids"]
    if add_bos and start[:1] != [tokenizer.bos_token_id]:
        if tokenizer.bos_token_id is None:
            raise InputError("`add_bos` is set, but its tokenizer has no BOS token.")
        prefix = [tokenizer.bos_token_id]
    ends = config.eos_token_id if isinstance(config.eos_token_id, list) else [config.eos_token_id]
    ends = sorted({tokenizer.eos_token_id, *ends} - {None})
    if around:  # a chat model may end its turn with a token of its own, as Gemma does
        ends = sorted({*ends, *_turn_ends(tokenizer)})
    return Vocabulary(tokenizer.backend_tokenizer.to_str(), prefix, ends, around)


def _render(tokenizer: Any, *roles: str) -> list[str]:
    """The chat template's own text around each message."""
    if not tokenizer.chat_template:
        raise InputError("`chat_template` is set, but its tokenizer has none.")
    text = tokenizer.apply_chat_template(
        [{"role": role, "content": SLOT} for role in roles],
        tokenize=False,
        add_generation_prompt=roles[-1] == "user",
        enable_thinking=False,  # or Qwen 3 would spend its ten tokens on thinking
        strftime_now=date(2025, 1, 1).strftime,  # or the results would change with the day
    )
    if text.count(SLOT) != len(roles):
        raise InputError("Its chat template does not show each message once.")
    return text.split(SLOT)


def _turn_ends(tokenizer: Any) -> list[int]:
    after = _render(tokenizer, "user", "assistant")[-1].strip()
    first = tokenizer(after, add_special_tokens=False)["input_ids"][:1]
    return [token for token in first if token in tokenizer.added_tokens_decoder]
