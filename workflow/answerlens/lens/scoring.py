"""How near a lens comes to the model's own output."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import batched, chain

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from answerlens.engine.batches import Budget
from answerlens.engine.network import Network
from answerlens.engine.prefixes import every_token_states
from answerlens.engine.trees import Tokens
from answerlens.lens.head import Head
from answerlens.lens.text import LENGTH
from answerlens.lens.tuned import TunedLens


def boundary_states(network: Network, pieces: Sequence[Tokens]) -> Tensor:
    """[all the pieces' tokens, L+1, d]: each block's input, and then the last one's output."""
    return every_token_states(network, pieces)[:, ::2].float()


def in_groups[Result](
    pieces: Sequence[Tokens], tokens: int, work: Callable[[Sequence[Tokens]], Result]
) -> Iterator[Iterator[Result]]:
    """For each group of pieces with about `tokens` tokens, the results of `work` on its parts.
    There is one part, unless memory runs out."""
    size = max(1, tokens // LENGTH)
    budget = Budget(size * LENGTH)

    def work_on(group: Sequence[Tokens], part: slice) -> Result:
        return work(group[part])

    for group in batched(pieces, size, strict=False):
        yield budget.batches(np.full(len(group), LENGTH), partial(work_on, group))


@torch.no_grad()
def held_out_kl(network: Network, lens: TunedLens, pieces: Sequence[Tokens]) -> pd.DataFrame:
    """The mean KL divergence from the output, in nats, after each layer. 0 is the embedding."""
    head, layers = Head.of(network), len(network.blocks)

    def summed(some: Sequence[Tokens]) -> Tensor:
        states = boundary_states(network, some)
        output = head.logits(states[:, -1]).log_softmax(-1)
        weights, sums = output.exp(), states.new_empty(2, layers)
        for total, read in zip(sums, (states, lens.translate(states[:, :-1])), strict=True):
            for layer in range(layers):
                guess = head.logits(read[:, layer]).log_softmax(-1)
                total[layer] = (output - guess).mul_(weights).sum()
        return sums

    count = sum(map(len, pieces))
    totals = reduce(torch.add, chain.from_iterable(in_groups(pieces, 512, summed)))
    logit, tuned = (totals / count).cpu().numpy()
    return pd.DataFrame({"layer": range(layers), "logit": logit, "tuned": tuned, "held_out": count})
