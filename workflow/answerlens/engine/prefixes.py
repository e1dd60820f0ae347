"""Hidden states of many texts, with each shared prefix computed once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from answerlens.engine.batches import BATCH_TOKENS, Budget, pass_budget
from answerlens.engine.forward import run_blocks
from answerlens.engine.network import Network
from answerlens.engine.trees import Tokens, Tree, TreeAttention, shared_length
from answerlens.io.states import States

KeysAndValues = list[tuple[Tensor, Tensor]]  # for each block, [nodes, key heads, head size]


@dataclass(frozen=True)
class Stem:
    """The last text of a batch with its keys and values, for the next batch to grow from."""

    tokens: Tokens = ()
    cache: KeysAndValues | None = None


def plant(texts: Sequence[Tokens], stem: Stem) -> Tree:
    """The tree of `texts`, which share the most when they are sorted."""
    known = min(shared_length(stem.tokens, texts[0]), min(map(len, texts)) - 1)
    shared = [shared_length(*pair) for pair in pairwise(texts)]
    return Tree.grow([np.arange(known), *shared], [len(text) for text in texts], known)


def run_tree(
    network: Network,
    texts: Sequence[Tokens],
    tree: Tree,
    stem: Stem,
    *,
    read: np.ndarray | None,
    record: Tensor | None,
    keep: Callable[[int, Tensor, Tensor], None] | None = None,
) -> tuple[Tensor, Stem]:
    """Returns the last point of the nodes `read`, and the next stem. `keep` is shown each block's
    keys and values."""
    places = zip(tree.text.tolist(), tree.position.tolist(), strict=True)
    tokens = network.tensor([texts[text][position] for text, position in places])
    positions = network.tensor(tree.position)
    attention = TreeAttention(network, tree, read)
    last_path = network.tensor(tree.paths[-1, : len(texts[-1])])
    cache: KeysAndValues = []

    def attend(index: int, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        if stem.cache:
            old_k, old_v = stem.cache[index]
            k, v = torch.cat([old_k[: tree.known], k]), torch.cat([old_v[: tree.known], v])
        cache.append((k.index_select(0, last_path), v.index_select(0, last_path)))
        if keep:
            keep(index, k, v)
        return attention(index, q[None], k[None], v[None])

    rows = None if read is None else network.tensor(read)
    x = network.embed(tokens, positions)
    last = run_blocks(network, x, positions, attend, read=rows, record=record)
    return last, Stem(texts[-1], cache)


def sort_texts(texts: Sequence[Tokens]) -> tuple[np.ndarray, np.ndarray]:
    """The order in which they share the most, and how many nodes each then adds to the tree."""
    order = sorted(range(len(texts)), key=lambda index: list(texts[index]))
    neighbours = pairwise([(), *(texts[index] for index in order)])
    new = [max(1, len(b) - shared_length(a, b)) for a, b in neighbours]
    return np.array(order, dtype=int), np.array(new, dtype=int)


def last_token_states(
    network: Network, texts: Sequence[Tokens], batch_tokens: int = BATCH_TOKENS
) -> Iterator[States]:
    """The states at each text's last token, a batch at a time. `row` indexes `texts`."""
    order, new = sort_texts(texts)
    ordered = [texts[index] for index in order]
    stem = Stem()

    def work(batch: slice) -> States:
        nonlocal stem
        tree = plant(ordered[batch], stem)
        record = network.empty(len(tree.paths), network.points, network.width)
        _, grown = run_tree(network, ordered[batch], tree, stem, read=tree.ends, record=record)
        states = to_states(network, record, order[batch], np.zeros(len(record), dtype=int))
        stem = grown
        return states

    return Budget(pass_budget(network, batch_tokens)).batches(new, work)


@torch.no_grad()
def every_token_states(network: Network, texts: Sequence[Tokens]) -> Tensor:
    """The residual stream [all the texts' tokens, 2L+1, d], in one pass on the model's device."""
    tree = Tree.grow([0] * len(texts), [len(text) for text in texts], known=0)
    record = network.empty(len(tree.text), network.points, network.width)
    run_tree(network, texts, tree, Stem(), read=None, record=record)
    network.require_finite(record[:, -1])
    return record


def to_states(network: Network, residual: Tensor, row: np.ndarray, step: np.ndarray) -> States:
    # NumPy has no bfloat16, and float16 lacks its range.
    dtype = torch.float16 if network.dtype == torch.float16 else torch.float32
    output = network.require_finite(network.final_norm(residual[:, -1]))
    return States(residual.to("cpu", dtype).numpy(), output.to("cpu", dtype).numpy(), row, step)
