"""Loading a checkpoint, ready for the engine."""

import logging
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    PreTrainedModel,
)
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
)

from answerlens.engine import proof, quantized
from answerlens.engine.adapting import apply_adapter, fit_vocabulary, read_adapter
from answerlens.engine.batches import explaining_memory
from answerlens.engine.bitsandbytes_layers import round_inputs
from answerlens.engine.devices import choose_device
from answerlens.engine.kinds import require_causal_model
from answerlens.engine.network import Network
from answerlens.engine.placement import cards_of, place
from answerlens.engine.tokenizing import load_vocabulary
from answerlens.errors import InputError
from answerlens.hub.models import Checkpoint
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
    chat: bool | None = False,
    quantize: str | None = None,
    device: str = "auto",
    gpus: int = 1,
    random_seed: int | None = None,
    exact_inputs: bool = False,
) -> Model:
    """Loads and proves a model. With `random_seed`, it has the same shape and untrained weights.
    `gpus` counts only on CUDA. With `exact_inputs`, 8-bit layers do not round their inputs, as
    those from `load_weights` do not."""
    device = choose_device(device)
    log.info("Loading %s on %s", checkpoint.source, device)
    transformers.logging.disable_progress_bar()
    folder, adapter = checkpoint.whole.folder, checkpoint.adapter_folder
    try:
        model = load_weights(checkpoint, dtype, cards_of(device, gpus), random_seed, quantize)
        vocabulary = load_vocabulary(folder, add_bos, chat, adapter)
        with explaining_memory("in its first pass"):
            network = proof.proven_network(model, vocabulary.encode([proof.TEXT])[0])
    except SafetensorError as error:
        raise InputError(
            f"Model {checkpoint.source}: a .safetensors file in {checkpoint.folder} is damaged or "
            f"cut short ({error}). Copy or download it again."
        ) from None
    except (InputError, OSError) as error:
        raise InputError(f"Model {checkpoint.source}: {error}") from None
    if not exact_inputs:
        round_inputs(model)
    library = quantized.library_of(model, checkpoint.config(), quantize)
    provenance = {
        "model": checkpoint.source,
        "revision": checkpoint.revision,
        "weights": "trained" if random_seed is None else "random",
        "precision": network.precision,
        "quantization": library if random_seed is None else "none",
        "modules": "separate" if network.has_modules else "none",
        "device": device,
        **{name: version(name) for name in ("torch", "transformers", "tokenizers")},
    }
    if base := checkpoint.base:
        provenance |= {"base": base.source, "base_revision": base.revision, "peft": version("peft")}
    return Model(network, vocabulary, provenance)


def saved_precision(checkpoint: Checkpoint) -> str:
    described = checkpoint.config()
    described = (described.get("text_config") or {}) | {k: v for k, v in described.items() if v}
    return described.get("dtype") or described.get("torch_dtype") or "float32"


@explaining_memory("for its weights")
def load_weights(
    checkpoint: Checkpoint,
    dtype: str | None,
    cards: list[str],
    random_seed: int | None = None,
    quantize: str | None = None,
) -> Any:
    """transformers' own model, with any adapter applied, on the devices `cards`."""
    folder, adapter = checkpoint.whole.folder, checkpoint.adapter_folder
    described = checkpoint.config()
    require_causal_model(described)
    family, changes = str(described.get("model_type")), read_adapter(adapter) if adapter else {}
    dtype = dtype or ("float32" if cards == ["cpu"] else saved_precision(checkpoint))
    options: dict[str, Any] = {
        DTYPE_ARGUMENT: getattr(torch, dtype),
        # The plainest, which the proof holds the engine to. A checkpoint may name a download.
        "attn_implementation": "eager",
        "trust_remote_code": False,
    }
    auto_class = _auto_class(family, changes)
    if random_seed is not None:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        vars(config).pop("quantization_config", None)
        torch.manual_seed(random_seed)  # drawn on the CPU, so that shards agree on any GPU
        model = auto_class.from_config(config, **options)
    else:
        device = cards[0] if len(cards) == 1 else "cpu"
        options |= quantized.loading_options(described, device, quantize)
        options |= {"weights_only": True, "ignore_mismatched_sizes": True}  # reported below
        with _without_load_report():
            model, report = auto_class.from_pretrained(folder, output_loading_info=True, **options)
        if report["mismatched_keys"]:
            raise InputError("Its weights have other shapes than its config.json gives them.")
        if missing := sorted(report["missing_keys"]):
            raise InputError(f"Its files lack {len(missing)} weights, such as {missing[0]}.")
        if unused := sorted(report["unexpected_keys"]):
            log.info(
                "The model does not use %d of its tensors, such as %s.", len(unused), unused[0]
            )
        quantized.finish_loading(model, options[DTYPE_ARGUMENT])
    if adapter:
        fit_vocabulary(model, changes)
        if random_seed is None:
            apply_adapter(model, adapter)
    _drop_towers(model)
    place(model, cards)
    return model.eval().requires_grad_(False)


@contextmanager
def _without_load_report() -> Iterator[None]:
    """transformers would print a table of what `load_weights` says in a line."""

    def is_other(record: logging.LogRecord) -> bool:
        return "LOAD REPORT" not in record.getMessage()

    with ExitStack() as undo:
        (logger := logging.getLogger("transformers.modeling_utils")).addFilter(is_other)
        undo.callback(logger.removeFilter, is_other)
        yield


def _auto_class(family: str, adapter: Collection[str]) -> Any:
    """Some vision-language models also load as their text model alone, which is preferred unless
    the names of an adapter's weights are those of the whole."""
    whole = any("language_model." in name for name in adapter)
    if family in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES and (
        whole or family not in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    ):
        return AutoModelForImageTextToText
    return AutoModelForCausalLM


def _drop_towers(model: Any) -> None:
    """Removes the models for images and sound that lie beside a text model. No text uses them."""
    if model.config.get_text_config() is model.config:
        return
    embedding = model.get_input_embeddings()
    for parent in (model, model.base_model):
        for name, part in list(parent.named_children()):
            if isinstance(part, PreTrainedModel) and embedding not in part.modules():
                setattr(parent, name, None)
