"""A model as the engine sees it. The parts are the loaded model's own modules, so quantized layers
work as they are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from answerlens.errors import InputError

Layer = Callable[[Tensor], Tensor]  # from [tokens, features] to [tokens, features]
Rotary = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]  # from states, positions to cos, sin


@dataclass(frozen=True)
class Block:
    project: Callable[[Tensor], tuple[Tensor, ...]]  # from the stream to queries, keys and values
    attention_out: Layer  # from the mixed values to what attention adds to the stream
    mlp: Layer  # from the stream to what the MLP adds
    last_modules: tuple[nn.Module, nn.Module]  # whose outputs the model itself adds
    rotary: Rotary | None = None
    scale: float | None = None  # of attention scores, when not 1 / sqrt(head size)
    cap: float | None = None  # of attention scores, through tanh
    window: int | None = None  # a token sees itself and this many less one before it
    parallel: bool = False  # the MLP reads the block's input, not the attention's result


@dataclass(frozen=True)
class Network:
    embed: Callable[[Tensor, Tensor], Tensor]  # from tokens and positions
    blocks: list[Block]
    final_norm: Any
    unembed: Any
    logit_cap: float | None
    head_size: int
    heads: int
    key_heads: int
    context: int
    dtype: torch.dtype  # of the states

    @property
    def width(self) -> int:
        return self.unembed.weight.shape[1]

    @property
    def points(self) -> int:
        return 2 * len(self.blocks) + 1

    @property
    def device(self) -> torch.device:
        return self.unembed.weight.device

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")

    def logits(self, output: Tensor) -> Tensor:
        """From states that have been through the final norm."""
        return capped(self.unembed(output), self.logit_cap)

    def tensor(self, array: Any) -> Tensor:
        # A blocking copy would wait for all that the card has yet to compute.
        return torch.as_tensor(array).to(self.device, non_blocking=self.device.type == "cuda")

    def empty(self, *shape: int) -> Tensor:
        return torch.empty(shape, dtype=self.dtype, device=self.device)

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
