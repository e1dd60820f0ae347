"""A transformers model as the engine sees it. `discovery.py` finds these parts."""

from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn

from answerlens.errors import InputError

# How texts go through the model: as one tree, padded to one length, or only with those as long.
Batching = Literal["shared", "padded", "by length"]


@dataclass(frozen=True)
class Block:
    module: nn.Module
    extras: int | None  # how many values it returns after the stream; None: a bare tensor
    attention: nn.Module | None = None  # with `mlp`, the parts whose outputs it adds to the stream
    mlp: nn.Module | None = None
    scale: float = 1.0  # of attention's output, as it is added


@dataclass(frozen=True)
class Network:
    model: Any
    blocks: list[Block]
    unembed: Any
    logit_scale: float
    logit_cap: float | None
    width: int  # of the stream, or of all side by side where a model keeps several
    context: int
    dtype: torch.dtype  # of the states
    batching: Batching = "shared"

    @property
    def has_modules(self) -> bool:
        """Whether attention and the MLP can be told apart. If not, the point inside a block
        repeats its input."""
        return self.blocks[0].attention is not None

    @property
    def points(self) -> int:
        return 2 * len(self.blocks) + 1

    @property
    def layout(self) -> tuple[int, int, int]:
        """Of its states: the points, their width, and that of the final norm's output."""
        return self.points, self.width, self.unembed.weight.shape[1]

    @property
    def device(self) -> torch.device:
        return self.unembed.weight.device

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    def logits(self, output: Tensor) -> Tensor:
        """From states that have been through the final norm."""
        logits = self.unembed(output)
        scaled = logits if self.logit_scale == 1 else logits.mul_(self.logit_scale)
        return capped(scaled, self.logit_cap)

    def tensor(self, array: Any) -> Tensor:
        # A blocking copy would wait for all that the card has yet to compute.
        return torch.as_tensor(array).to(self.device, non_blocking=self.device.type == "cuda")

    def new_record(self, tokens: int) -> Tensor:
        """Room for some tokens' residual stream: [tokens, 2L+1, d]."""
        return torch.empty(tokens, self.points, self.width, dtype=self.dtype, device=self.device)

    def require_finite(self, values: Tensor) -> Tensor:
        """`values`, unless they show an overflow. All that leaves the engine passes through here.
        The stream is a running sum, so its last point shows an overflow at any other."""
        if not values.isfinite().all():
            wider = "bfloat16 or float32" if self.dtype == torch.float16 else "float32"
            advice = "" if self.dtype == torch.float32 else f" Set its `dtype` to {wider}."
            raise InputError(f"The model overflows in {self.precision}.{advice}")
        return values


def capped(scores: Tensor, cap: float | None) -> Tensor:
    return (scores / cap).tanh_().mul_(cap) if cap else scores


def first_tensor(result: Any) -> Any:
    """A module's main output, which some return with others."""
    return result[0] if isinstance(result, tuple | list) and result else result
