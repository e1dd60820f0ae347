"""Hidden states of many texts, with each shared prefix computed once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, pairwise

import numpy as np
import torch
from torch import Tensor

from answerlens.engine.attention import Slot, TreeAttention
from answerlens.engine.batches import BATCH_TOKENS, Budget, pass_budget
from answerlens.engine.forward import final_norm, run
from answerlens.engine.network import Network
from answerlens.engine.trees import Tokens, Tree, shared_length
from answerlens.io.states import States

Cache = dict[Slot, tuple[Tensor, Tensor]]  # keys and values, each [nodes, heads, size]


@dataclass(frozen=True)
class Stem:
    """The last text of a batch with its keys and values, for the next batch to grow from."""

    tokens: Tokens = ()
    cache: Cache = field(default_factory=dict)


def tree_of(network: Network, texts: Sequence[Tokens], stem: Stem) -> Tree:
    """Texts share the most when they are sorted."""
    lengths = [len(text) for text in texts]
    if network.batching != "shared":
        return Tree.padded(lengths)
    known = min(shared_length(stem.tokens, texts[0]), min(lengths) - 1)
    shared = [shared_length(*pair) for pair in pairwise(texts)]
    return Tree.grow([np.arange(known), *shared], lengths, known)


def run_to_ends(
    network: Network,
    texts: Sequence[Tokens],
    tree: Tree,
    stem: Stem,
    record: Tensor | None,
    keep: Callable[[Slot, Tensor, Tensor], object] | None = None,
) -> tuple[Tensor, Stem]:
    """The final norm's output at each text's last token, and the next stem. `keep` is shown each
    block's keys and values."""
    last_path, grown = network.tensor(tree.paths[-1, : len(texts[-1])]), Stem(texts[-1])

    def keys(slot: Slot, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        if tree.known:
            old_k, old_v = stem.cache[slot]
            k, v = torch.cat([old_k[: tree.known], k]), torch.cat([old_v[: tree.known], v])
        grown.cache[slot] = (k.index_select(0, last_path), v.index_select(0, last_path))
        if keep:
            keep(slot, k, v)
        return k, v

    attention = TreeAttention(network, tree, tree.ends, keys)
    return run(network, tree, network.tensor(tree.tokens(texts)), attention, record), grown


def in_batches[Result](
    network: Network,
    texts: Sequence[Tokens],
    added: int,
    budget: Budget,
    work: Callable[[np.ndarray], Result],
) -> Iterator[Result]:
    """Calls `work` on the indices of texts that go well together. Each costs the nodes that it
    adds to their tree, and `added` more."""
    if network.batching == "shared":
        order = sorted(range(len(texts)), key=lambda index: list(texts[index]))
        neighbours = pairwise([(), *(texts[index] for index in order)])
        groups = [(order, [max(1, len(b) - shared_length(a, b)) for a, b in neighbours])]
    else:

        def kind(index: int) -> int:
            """Padding at most doubles a text's cost."""
            length = len(texts[index]) + added
            return length if network.batching == "by length" and added else length.bit_length()

        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        alike = [list(group) for _, group in groupby(order, kind)]
        groups = [(group, [len(texts[index]) for index in group]) for group in alike]

    def work_on(rows: list[int], some: slice) -> Result:
        return work(np.array(rows[some]))

    for rows, costs in groups:
        yield from budget.batches(np.array(costs, int) + added, partial(work_on, rows))


def last_token_states(
    network: Network, texts: Sequence[Tokens], batch_tokens: int = BATCH_TOKENS
) -> Iterator[States]:
    """The states at each text's last token, a batch at a time. `row` indexes `texts`."""
    stem = Stem()

    def work(rows: np.ndarray) -> States:
        nonlocal stem
        some, record = [texts[row] for row in rows], network.new_record(len(rows))
        output, grown = run_to_ends(network, some, tree_of(network, some, stem), stem, record)
        states = to_states(network, record, rows, np.zeros(len(rows), dtype=int), output)
        stem = grown
        return states

    return in_batches(network, texts, 0, Budget(pass_budget(network, batch_tokens)), work)


def every_token_states(network: Network, texts: Sequence[Tokens]) -> Tensor:
    """The residual stream [all the texts' tokens, 2L+1, d], in one pass on the model's device."""
    tree = tree_of(network, texts, Stem())
    nodes = np.concatenate([path[:end] for path, end in zip(tree.paths, tree.lengths, strict=True)])
    record, attention = network.new_record(len(nodes)), TreeAttention(network, tree, nodes)
    run(network, tree, network.tensor(tree.tokens(texts)), attention, record)
    network.require_finite(record[:, -1])
    return record


def to_states(
    network: Network, residual: Tensor, row: np.ndarray, step: np.ndarray, output: Tensor | None
) -> States:
    # NumPy has no bfloat16, and float16 lacks its range.
    dtype = torch.float16 if network.dtype == torch.float16 else torch.float32
    output = final_norm(network, residual[:, -1]) if output is None else output
    output = network.require_finite(output)
    return States(residual.to("cpu", dtype).numpy(), output.to("cpu", dtype).numpy(), row, step)
