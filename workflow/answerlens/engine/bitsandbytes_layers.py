"""bitsandbytes layers that treat each token alone, and alike on every CPU.

LLM.int8 rounds a layer's inputs to eight bits, except for large features. The library spares a
feature in all tokens of a batch if it is large in any, so a token's state depends on the texts
beside it and on later tokens. Here each token's own features decide, as when the library is given
one token. Its 4-bit layers round their inputs to bfloat16 on some CPUs, which is turned off.
"""

import logging
import math
import sys
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear


def import_bitsandbytes() -> None:
    """Imports it, if it is installed, with `kernels` hidden. Through that package it would download
    compiled code from the hub and run it."""
    if "bitsandbytes" in sys.modules or not find_spec("bitsandbytes"):
        return
    logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)  # it would protest
    modules: dict[str, Any] = sys.modules
    kernels, modules["kernels"] = modules.get("kernels"), None
    try:
        import_module("bitsandbytes")
    finally:
        del modules["kernels"]
        if kernels:
            modules["kernels"] = kernels


def quantize_only_weights(model: Any, dtype: torch.dtype) -> None:
    """Makes a loaded bitsandbytes model compute in `dtype` throughout."""
    # transformers leaves a saved checkpoint's other weights in the precision they were saved in.
    saved = model.get_input_embeddings().weight.dtype
    for weight in model.parameters():
        if type(weight) is nn.Parameter and weight.dtype == saved:
            weight.data = weight.data.to(dtype)
    for layer in model.modules():
        if type(layer).__name__ == "Linear4bit":
            layer.support_avx512bf16_for_cpu = False
            layer.compute_dtype, layer.compute_type_is_set = None, True  # so that of its input
            # Some checkpoints label the packed bytes as floats, which the proof would widen.
            layer.weight.data = layer.weight.data.view(torch.uint8)
        elif type(layer).__name__ == "Linear8bitLt":
            layer.register_buffer("row_scales", layer.weight.SCB / 127, persistent=False)
            layer.forward = partial(_eight_bit_product, layer)


def round_inputs(model: nn.Module) -> None:
    """Turns on the rounding in 8-bit layers. It comes after any check that compares two passes, as
    it can turn a difference in the last bit into one of a few percent."""
    layer: Any
    for layer in model.modules():
        if hasattr(layer, "row_scales"):
            large = layer.state.threshold or math.inf
            layer.forward = partial(_rounding_product, layer, large)


def _rounding_product(layer: Any, large: float, x: Tensor) -> Tensor:
    spared = x.half().abs() >= large
    rest = x.half().masked_fill(spared, 0).float()
    most = rest.abs().amax(-1, keepdim=True).clamp_min(1e-30)
    rounded = (rest * (127 / most)).round() * (most / 127)
    return _eight_bit_product(layer, torch.where(spared, x, rounded.to(x.dtype)))


def _eight_bit_product(layer: Any, x: Tensor) -> Tensor:
    weight = (layer.weight.data * layer.row_scales[:, None]).to(x.dtype)
    return linear(x, weight, None if layer.bias is None else layer.bias.to(x.dtype))
