"""Loading a checkpoint, ready for the engine."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from answerlens.engine import proof, quantized
from answerlens.engine.architectures import FAMILIES, describe, own_attention
from answerlens.engine.batches import explaining_memory
from answerlens.engine.devices import choose_device
from answerlens.engine.network import Network
from answerlens.engine.placement import across_cards, cards_of, place
from answerlens.engine.tokenizing import load_vocabulary
from answerlens.errors import InputError
from answerlens.hub.models import Checkpoint
from answerlens.io.files import read_json
from answerlens.io.progress import log
from answerlens.io.vocabulary import Vocabulary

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
    """Loads and proves a model. With `random_seed`, it has the same shape and untrained weights.
    `gpus` counts only on CUDA."""
    device = choose_device(device)
    log.info("Loading %s on %s", checkpoint.source, device)
    transformers.logging.disable_progress_bar()
    try:
        model = load_weights(Path(checkpoint.folder), dtype, cards_of(device, gpus), random_seed)
        vocabulary = load_vocabulary(checkpoint.folder, add_bos, chat)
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
            network = across_cards(describe(model))
            proof.speed_up_and_prove(model, network, tokens[: network.context])
    except (AttributeError, TypeError, ValueError, RuntimeError) as error:
        if (family := model.config.model_type) in FAMILIES:
            raise
        raise InputError(
            f"It is refused: the type '{family}' is not built like Llama ({error}). "
            f"The known types are {', '.join(FAMILIES)}."
        ) from None
    return network


def saved_precision(folder: Path) -> str:
    described = read_json(folder / "config.json")
    return described.get("dtype") or described.get("torch_dtype") or "float32"


@explaining_memory("for its weights")
def load_weights(
    folder: Path, dtype: str | None, cards: list[str], random_seed: int | None = None
) -> Any:
    """transformers' own model, on the devices `cards`."""
    described = read_json(folder / "config.json")
    family = described.get("model_type")
    if family not in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        raise InputError(
            f"transformers {transformers.__version__} has no causal language model of type "
            f"'{family}', and answerlens runs no code that comes with a checkpoint."
        )
    dtype = dtype or ("float32" if cards == ["cpu"] else saved_precision(folder))
    options: dict[str, Any] = {
        DTYPE_ARGUMENT: getattr(torch, dtype),
        # Or the checkpoint may name a kernel to download.
        "attn_implementation": own_attention(family),
        "trust_remote_code": False,
    }
    if random_seed is not None:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        vars(config).pop("quantization_config", None)
        torch.manual_seed(random_seed)  # drawn on the CPU, so that shards agree on any GPU
        model = AutoModelForCausalLM.from_config(config, **options)
    else:
        options |= quantized.loading_options(described, cards[0] if len(cards) == 1 else "cpu")
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            folder, weights_only=True, output_loading_info=True, **options
        )
        model, report = loaded
        if missing := sorted(report["missing_keys"]):
            raise InputError(f"Its files lack {len(missing)} weights, such as {missing[0]}.")
    place(model, cards)
    return model.eval().requires_grad_(False)
