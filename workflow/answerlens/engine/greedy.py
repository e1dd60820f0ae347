"""Choosing the most probable token."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from answerlens.engine.devices import has_fast_bfloat16
from answerlens.engine.network import Network

# From outputs of the final norm [texts, d], their prompts' indices and the step, to tokens [texts].
Choose = Callable[[Tensor, np.ndarray, int], Tensor]

BFLOAT16_ROUNDING = 2**-8
MOST_TIES = 16


def greedy(network: Network, tokens_to_choose: int) -> Choose:
    unembed, device = network.unembed, network.device
    if type(unembed) is nn.Linear:  # or its weights may not be all that it applies
        if network.dtype != torch.float32:
            return partial(_among_ties, network)
        worth_it = device.type == "cpu" and tokens_to_choose >= 200 and has_fast_bfloat16(device)
        if worth_it and unembed.bias is None:
            return screened(unembed.weight)
    return lambda output, *_: unembed(output).argmax(-1)


def _among_ties(network: Network, output: Tensor, *_: object) -> Tensor:
    """Half precision rounds the best logits to one value. They are compared in float32, as the
    lenses compare them."""
    best = network.unembed(output).topk(MOST_TIES).indices
    logits = network.unembed.weight[best].float() @ output.float()[..., None]
    if network.unembed.bias is not None:
        logits += network.unembed.bias[best][..., None]
    return best.gather(1, logits.argmax(1))[:, 0]


def screened(unembedding: Tensor) -> Choose:
    """The same choice as in float32, for a CPU that multiplies bfloat16 faster.

    Rough logits rule out each token that trails the best by more than rounding can explain, and the
    few that remain are compared in float32.
    """
    mean = unembedding.mean(0)  # taking it off shifts all logits alike, and tightens the bound
    rough_unembedding = torch.empty_like(unembedding, dtype=torch.bfloat16)
    longest = most_lost = 0.0
    for exact, rounded in zip(unembedding.split(1024), rough_unembedding.split(1024), strict=True):
        centred = exact - mean
        longest = max(longest, float(centred.norm(dim=1).max()))
        most_lost = max(most_lost, float(centred.sub_(rounded.copy_(centred)).norm(dim=1).max()))

    def choose(output: Tensor, *_: object) -> Tensor:
        rough_output = output.bfloat16()
        rough = rough_output @ rough_unembedding.T
        best = rough.amax(-1)
        # By Cauchy and Schwarz for the rounding of the two factors, then that of their product.
        error = (output - rough_output).norm(dim=1) * longest + output.norm(dim=1) * most_lost
        error += BFLOAT16_ROUNDING * (best.abs() + 2 * error)
        # Both rivals may be off by that much. The rest covers the rounding of this comparison.
        floor = (best - 3 * error).bfloat16()
        possible = torch.nonzero(~(rough.sub_(floor[:, None]).amax(0) < 0))[:, 0]
        return possible[(output @ unembedding[possible].T).argmax(-1)]

    return choose
