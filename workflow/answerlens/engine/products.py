"""Matrix products on an x86 CPU, by the faster of the two libraries that torch carries.

torch gives float32 products to MKL, which leaves half of an AMD core idle. oneDNN is as exact, is
written for either maker's, and can apply an activation while the product is still in the cache.
Half precision that the CPU has no arithmetic for is multiplied in float32 and then rounded.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from answerlens.engine.devices import has_fast_bfloat16
from answerlens.machine.heap import release_freed_memory

ONEDNN = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
PLAIN_NORMS = ("LlamaRMSNorm", "MistralRMSNorm", "Qwen2RMSNorm", "Qwen3RMSNorm")
WIDENED_ROWS = 4096  # of a weight at once, which bounds the copy


def suits(weight: Tensor) -> bool:
    return ONEDNN and weight.is_cpu and weight.dtype == torch.float32


def _packs(weight: Tensor) -> bool:
    return ONEDNN and weight.is_cpu and not _widens(weight)


def _widens(weight: Tensor) -> bool:
    """Whether it is on a CPU that multiplies its precision many times slower than float32."""
    if not weight.is_cpu or weight.dtype == torch.float32:
        return False
    return weight.dtype == torch.float16 or not has_fast_bfloat16(weight.device)


def packed(weight: Tensor) -> Tensor:
    """In the layout that multiplies fastest, for many uses. Only `product` can read it."""
    if not _packs(weight):
        return weight
    return torch.ops.mkldnn._reorder_linear_weight(weight.contiguous())


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight.T + bias`, with no gradient."""
    if weight.is_mkldnn or (suits(weight) and x.numel()):
        return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")
    if _widens(weight):
        result, wide = x.new_empty(*x.shape[:-1], len(weight)), x.float()
        for start in range(0, len(weight), WIDENED_ROWS):
            rows = slice(start, start + WIDENED_ROWS)
            shift = None if bias is None else bias[rows].float()
            result[..., rows] = product(wide, weight[rows].float(), shift)
        return result
    return linear(x, weight, bias)


def speed_up(model: Any) -> None:
    """Replaces the forward pass of the layers that it knows."""
    for layer in model.modules():
        kind = type(layer).__name__
        if (_is_linear(layer) or kind == "Conv1D") and layer.weight.is_cpu:
            if layer is not model.get_output_embeddings():  # whose rows the lenses read
                # GPT-2's Conv1D holds the transpose.
                weight = layer.weight.T if kind == "Conv1D" else layer.weight
                layer.weight = nn.Parameter(packed(weight), requires_grad=False)
                release_freed_memory()  # the loader's threads hold it, so it would not be reused
            layer.forward = partial(product, weight=layer.weight, bias=layer.bias)
        elif kind in ("LlamaMLP", "MistralMLP", "Qwen2MLP", "Qwen3MLP", "Olmo2MLP"):
            gate = layer.gate_proj
            if _is_linear(gate) and _packs(gate.weight) and layer.config.hidden_act == "silu":
                layer.forward = partial(_gated, gate, layer.up_proj, layer.down_proj)
        elif kind in PLAIN_NORMS and suits(layer.weight):
            layer.forward = partial(_rms_norm, layer.weight, layer.variance_epsilon)


def _is_linear(layer: nn.Module) -> bool:
    """A subclass, such as a quantized layer, has its own way to multiply."""
    return type(layer) is nn.Linear


def _gated(gate: nn.Linear, up: nn.Module, down: nn.Module, x: Tensor) -> Tensor:
    opened = torch.ops.mkldnn._linear_pointwise.default(x, gate.weight, gate.bias, "swish", [], "")
    return down(opened.mul_(up(x)))


def _rms_norm(gain: Tensor, epsilon: float, x: Tensor) -> Tensor:
    """In three passes over `x`, where transformers makes five."""
    length = torch.linalg.vector_norm(x, dim=-1, keepdim=True)
    return (x * length.square_().div_(x.shape[-1]).add_(epsilon).rsqrt_()).mul_(gain)
