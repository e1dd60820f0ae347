"""Applying a PEFT adapter, so that the engine sees a plain transformers model."""

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from answerlens.engine.bitsandbytes_layers import import_bitsandbytes
from answerlens.errors import InputError

TOLERANCE = 2e-3  # of the logits, in float32
HALF_TOLERANCE = 5e-2
SECOND_NAMES = re.compile(r"\.(modules_to_save|original_module)\.")


def read_adapter(folder: Path) -> dict[str, Tensor]:
    import_bitsandbytes()  # before peft does
    from peft import load_peft_weights

    return load_peft_weights(str(folder), device="cpu")


def fit_vocabulary(model: Any, adapter: dict[str, Tensor]) -> None:
    """An adapter that was trained with added tokens holds embeddings of that size."""
    embedding = model.get_input_embeddings()
    name = next(name for name, module in model.named_modules() if module is embedding)
    saved = re.compile(rf"\.{name.rpartition('.')[2]}(\.base_layer)?\.weight$")
    for key, weight in adapter.items():
        if saved.search(key) and len(weight) != embedding.num_embeddings:
            model.resize_token_embeddings(len(weight), mean_resizing=False)


def apply_adapter(model: Any, folder: Path) -> None:
    """Changes `model` in place, and checks that it then gives the logits that peft does."""
    tokens = torch.arange(8, device=model.device)[None]
    try:
        # Unlike its warnings, which speak of training, these errors show in the results.
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            adapted = _with_adapter(model, folder)
            expected = adapted(input_ids=tokens, use_cache=False).logits.float()
            _merge_where_exact(model)
            found = model(input_ids=tokens, use_cache=False).logits.float()
    except (KeyError, RuntimeError, TypeError, ValueError) as error:
        reason = " ".join(str(error).split())[:300]
        raise InputError(f"The adapter does not fit its base: {reason}") from None
    tolerance = TOLERANCE if model.dtype == torch.float32 else HALF_TOLERANCE
    if not (found - expected).norm() <= tolerance * expected.norm():
        raise InputError("The adapter is refused: it does more than change the model's layers.")


def _with_adapter(model: Any, folder: Path) -> Any:
    """peft's model. peft itself would only warn of weights that are left over or missing."""
    from peft import PeftModel

    adapted = PeftModel.from_pretrained(model, folder, torch_device="cpu")
    renaming = getattr(model, "_checkpoint_conversion_mapping", {})
    report = adapted.load_adapter(folder, "default", torch_device="cpu", key_mapping=renaming)
    # With added tokens, peft saves the embeddings under a second name as well.
    spare = [key for key in report.unexpected_keys if not SECOND_NAMES.search(key)]
    if spare or report.missing_keys:
        fault = "no place for" if spare else "no value for"
        raise ValueError(f"there is {fault} {min(spare or report.missing_keys)}.")
    return adapted


def _merge_where_exact(model: Any) -> None:
    """Adding a small change to quantized or half-precision weights would round much of it away, so
    there the adapter stays beside them. The lenses need the unembedding as one matrix, though."""
    from peft.tuners.tuners_utils import BaseTunerLayer
    from peft.utils.other import AuxiliaryTrainingWrapper

    layer: Any
    ends: Any = (model.get_input_embeddings(), model.get_output_embeddings())
    if any(isinstance(end, BaseTunerLayer) for end in ends):
        # They may be tied, and a change to one is not meant for the other.
        head = getattr(ends[1], "base_layer", ends[1])
        head.weight = nn.Parameter(head.weight.clone())

    for parent, name, layer in _outermost(model, BaseTunerLayer | AuxiliaryTrainingWrapper):
        if isinstance(layer, AuxiliaryTrainingWrapper):  # it holds a layer that was trained whole
            setattr(parent, name, layer.unload_and_optionally_merge_module(True, False, None))
        elif layer is ends[1] or _merges_exactly(layer.get_base_layer()):
            with suppress(NotImplementedError):  # a few methods cannot merge
                while hasattr(layer, "base_layer"):  # one for each parameter of experts
                    layer.merge()
                    setattr(parent, name, layer := layer.base_layer)
    for _, _, layer in _outermost(model, BaseTunerLayer):
        if not hasattr(layer, "lora_A") or any(getattr(layer, "use_dora", {}).values()):
            # It reads its parts' weights, and the engine repacks those of the classes it knows.
            for part in layer.modules():
                if (kind := type(part)).__name__ in ("Linear", "Conv1D") and part is not layer:
                    part.__class__ = type(f"Adapted{kind.__name__}", (kind,), {})


def _outermost(parent: nn.Module, kinds: Any) -> Iterator[tuple[nn.Module, str, Any]]:
    for name, layer in list(parent.named_children()):
        if isinstance(layer, kinds):
            yield parent, name, layer
        else:
            yield from _outermost(layer, kinds)


def _merges_exactly(layer: nn.Module) -> bool:
    """Whether it is a norm, or has only plain float32 weights."""
    matrices = [each for each in (*layer.parameters(), *layer.buffers()) if each.ndim > 1]
    return all(type(each) is nn.Parameter and each.dtype == torch.float32 for each in matrices)
