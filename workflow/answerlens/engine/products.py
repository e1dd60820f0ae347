"""Matrix products on an x86 CPU, by the faster of the two libraries that torch carries.

torch gives float32 products to MKL, which leaves half of an AMD core idle. oneDNN is as exact, is
written for either maker's, and can apply an activation while the product is still in the cache.
Half precision that the CPU has no arithmetic for is multiplied in float32 and then rounded.
"""

import torch
from torch import Tensor
from torch.nn.functional import linear

from answerlens.engine.devices import has_fast_bfloat16

ONEDNN = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
WIDENED_ROWS = 4096  # of a weight at once, which bounds the copy


def uses_onednn(weight: Tensor) -> bool:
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
    if weight.is_mkldnn or (uses_onednn(weight) and x.numel()):
        return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")
    if _widens(weight):
        wide, parts = x.float(), []
        for start in range(0, len(weight), WIDENED_ROWS):
            rows = slice(start, start + WIDENED_ROWS)
            shift = None if bias is None else bias[rows].float()
            parts.append(product(wide, weight[rows].float(), shift).to(x.dtype))
        return torch.cat(parts, -1) if len(parts) > 1 else parts[0]
    return linear(x, weight, bias)
