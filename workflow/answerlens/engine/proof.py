"""Proof that the engine sees in a model what it claims to.

In half precision, rounding moves some models' states further than a missed norm or scale does. So
the proof computes in float32 whatever the model's precision, and has one limit.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.attention import sdpa_kernel

from answerlens.engine.forward import KERNELS
from answerlens.engine.network import Network
from answerlens.engine.prefixes import every_token_states
from answerlens.engine.products import speed_up
from answerlens.engine.trees import Tokens
from answerlens.errors import InputError
from answerlens.io.progress import log

TEXT = "The capital city of France is Paris, and that of Peru is"

TOLERANCE = 2e-3  # well above float32's rounding, and well below a missed module, norm or scale


class OwnPass(NamedTuple):
    tokens: Tokens
    sums: Tensor  # [tokens, 2L+1, d]: the running sum of the embedding and the modules' outputs
    logits: Tensor


@torch.no_grad()
def speed_up_and_prove(model: Any, network: Network, tokens: Tokens) -> None:
    """Refuses a model that `network` describes wrongly, or that overflows on `tokens`."""
    if network.dtype == torch.float32:
        own = _observe(model, network, tokens)
        speed_up(model)
        _compare(network, own)
        return
    with computing_in_float32(model):
        own = _observe(model, network, tokens)
        _compare(replace(network, dtype=torch.float32), own)
    speed_up(model)
    rounding = relative_error(every_token_states(network, [tokens]), own.sums)
    log.info("On a test text, %s moves a state by up to %.1f%%.", network.precision, 100 * rounding)


@contextmanager
def computing_in_float32(model: nn.Module) -> Iterator[None]:
    """Each layer's weights are widened only while it runs, so there is never a copy of them all.
    Buffers count as weights, as they hold a quantized layer's scales."""
    every = chain(model.parameters(), model.buffers())
    stored = {weight: weight.data for weight in every if weight.is_floating_point()}

    def own_weights(layer: nn.Module) -> list[Tensor]:
        own = chain(layer.parameters(recurse=False), layer.buffers(recurse=False))
        return [weight for weight in own if weight in stored]

    def widen(layer: nn.Module, *_: object) -> None:
        for weight in own_weights(layer):
            weight.data = stored[weight].float()

    def restore(layer: nn.Module, *_: object) -> None:
        for weight in own_weights(layer):
            weight.data = stored[weight]

    with ExitStack() as hooks:
        for layer in filter(own_weights, model.modules()):
            hooks.enter_context(layer.register_forward_pre_hook(widen))
            hooks.enter_context(layer.register_forward_hook(restore, always_call=True))
        yield


def relative_error(ours: Tensor, theirs: Tensor) -> float:
    """The largest, over all vectors along the last axis."""
    return float(((ours - theirs).norm(dim=-1) / theirs.norm(dim=-1).clamp_min(1e-12)).max())


@sdpa_kernel(KERNELS)
def _observe(model: Any, network: Network, tokens: Tokens) -> OwnPass:
    """The model's own forward pass."""
    added: list[Tensor] = []

    def keep(_: nn.Module, __: object, output: Tensor) -> None:
        added.append(output.reshape(len(tokens), -1).to(network.device, copy=True))

    with ExitStack() as hooks:
        for block in network.blocks:
            for module in block.last_modules:
                hooks.enter_context(module.register_forward_hook(keep))
        own = model(input_ids=network.tensor([tokens]), output_hidden_states=True, use_cache=False)
    if not own.logits.isfinite().all():
        raise InputError("Its logits are not finite, even in float32: its weights are damaged.")
    sums = torch.stack([own.hidden_states[0][0], *added], dim=1).cumsum(1)
    return OwnPass(tokens, sums, own.logits[0])


def _compare(network: Network, own: OwnPass) -> None:
    """Refuses the model unless the captured points are the sums in its own pass, and the last one
    unembeds to its own logits."""
    captured = every_token_states(network, [own.tokens])
    logits = network.logits(network.final_norm(captured[:, -1]))
    for claim, ours, theirs in [
        ("its captured points are not the sums of its modules' outputs", captured, own.sums),
        ("its last point does not unembed to its own logits", logits, own.logits),
    ]:
        if not (error := relative_error(ours, theirs)) <= TOLERANCE:
            raise InputError(
                f"It is refused: {claim} (relative error {error:.2g} in float32). "
                "It differs from the architectures that answerlens knows."
            )
