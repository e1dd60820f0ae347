"""bitsandbytes layers that give a text the same states in any batch and on any CPU.

Left to itself, LLM.int8 also rounds its inputs to eight bits, except in the features where any
token of the batch is large. A text's states would then depend on the texts beside it, and on its
own later tokens. The 4-bit layers round their inputs to bfloat16 on some CPUs and not on others.
Here the weights stay packed, and each product unpacks them and is made in the model's precision.
"""

import logging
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


def _eight_bit_product(layer: Any, x: Tensor) -> Tensor:
    weight = (layer.weight.data * layer.row_scales[:, None]).to(x.dtype)
    return linear(x, weight, None if layer.bias is None else layer.bias.to(x.dtype))
