"""Matrix products on an x86 CPU, by the faster of the two libraries that torch carries.

torch gives float32 products to MKL, which leaves half of an AMD core idle. oneDNN is as exact, is
written for either maker's, and can apply an activation while the product is still in the cache.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from answerlens.heap import release_freed_memory

ONEDNN = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
PLAIN_NORMS = ("LlamaRMSNorm", "MistralRMSNorm", "Qwen2RMSNorm", "Qwen3RMSNorm")


def suits(weight: Tensor) -> bool:
    return ONEDNN and weight.is_cpu and weight.dtype == torch.float32


def packed(weight: Tensor) -> Tensor:
    """In the layout that multiplies fastest, for many uses. Only `product` can read it."""
    return torch.ops.mkldnn._reorder_linear_weight(weight.contiguous()) if suits(weight) else weight


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight.T + bias`, with no gradient."""
    if weight.is_mkldnn or (suits(weight) and x.numel()):
        return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")
    return linear(x, weight, bias)


def speed_up(model: Any) -> None:
    """Replaces the forward pass of the layers that it knows. The proof then checks them too."""
    for layer in model.modules():
        kind = type(layer).__name__
        if (_is_linear(layer) or kind == "Conv1D") and suits(layer.weight):
            if layer is not model.get_output_embeddings():  # whose rows the lenses read
                # GPT-2's Conv1D holds the transpose.
                weight = layer.weight.T if kind == "Conv1D" else layer.weight
                layer.weight = nn.Parameter(packed(weight), requires_grad=False)
                release_freed_memory()  # the loader's threads hold it, so it would not be reused
            layer.forward = partial(product, weight=layer.weight, bias=layer.bias)
        elif kind in ("LlamaMLP", "MistralMLP", "Qwen2MLP", "Qwen3MLP", "Olmo2MLP"):
            gate = layer.gate_proj
            if _is_linear(gate) and suits(gate.weight) and layer.config.hidden_act == "silu":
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
