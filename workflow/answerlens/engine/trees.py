"""Texts as a tree of tokens, in which a prefix that several share appears once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from answerlens.engine.attention import Mix, Run, plan
from answerlens.engine.network import Network

Tokens = Sequence[int]


def shared_length(first: Tokens, second: Tokens) -> int:
    differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


@dataclass(frozen=True)
class Tree:
    """Nodes are numbered from 0. Those below `known` were computed before, and are only read."""

    paths: np.ndarray  # [texts, longest]: each text's nodes, then -1
    lengths: np.ndarray  # [texts]
    known: int
    text: np.ndarray  # [new nodes]: a text that passes through the node
    position: np.ndarray  # [new nodes]

    @classmethod
    def grow(cls, stems: Sequence[np.ndarray | int], lengths: Sequence[int], known: int) -> Tree:
        """Each text starts with a stem, and has new nodes from there to its length. A stem is an
        array of known nodes, or the number of nodes shared with the text before."""
        paths = np.full((len(lengths), max(lengths)), -1)
        starts, count = [], known
        for text, (stem, length) in enumerate(zip(stems, lengths, strict=True)):
            nodes = paths[text - 1, :stem] if isinstance(stem, int) else stem
            new = length - len(nodes)
            paths[text, : len(nodes)] = nodes
            paths[text, len(nodes) : length] = np.arange(count, count + new)
            starts.append(len(nodes))
            count += new
        text_of = np.repeat(np.arange(len(lengths)), np.subtract(lengths, starts))
        positions = np.concatenate([np.arange(*span) for span in zip(starts, lengths, strict=True)])
        return cls(paths, np.array(lengths), known, text_of, positions)

    @property
    def ends(self) -> np.ndarray:
        """Each text's last node, counted among the new ones."""
        return self.paths[np.arange(len(self.paths)), self.lengths - 1] - self.known

    def extended(self, texts: np.ndarray) -> Tree:
        """Some of the texts, each with one new node. All present nodes become known."""
        known, lengths, each = (
            self.known + len(self.text),
            self.lengths[texts],
            np.arange(len(texts)),
        )
        paths = np.pad(self.paths[texts], [(0, 0), (0, 1)], constant_values=-1)
        paths[each, lengths] = known + each
        return Tree(paths, lengths + 1, known, each, lengths)


class TreeAttention:
    """Attention in which a node sees its ancestors.

    Neighbouring nodes have nearly the same ancestors, so they go in runs, each with only the keys
    that it can see. One mask over the whole tree would cost the square of its size.
    """

    def __init__(self, network: Network, tree: Tree, read: np.ndarray | None) -> None:
        self.network = network
        every, windows = np.arange(len(tree.text)), [block.window for block in network.blocks]
        plans = {window: self._plan(tree, every, window) for window in set(windows)}
        self.mixes = [plans[window] for window in windows]
        if read is not None:
            self.mixes[-1] = self._plan(tree, read, windows[-1])

    def __call__(self, index: int, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        """All are [copies of the tree, nodes, heads, head size]. `k` and `v` cover known and new
        nodes, and `q` the new ones, or in the last block those that are read."""
        return self.mixes[index](self.network.blocks[index], q, k, v).flatten(2).flatten(0, 1)

    def _plan(self, tree: Tree, nodes: np.ndarray, window: int | None) -> Mix:
        # A GPU pays more for each call, and a CPU for each masked pair.
        on_gpu = self.network.device.type != "cpu"
        size = 1024 if on_gpu else 64 if tree.paths.shape[1] < 256 else 256
        runs = []
        for start in range(0, len(nodes), size):
            run = nodes[start : start + size]
            behind = tree.position[run, None] - np.arange(tree.position[run].max() + 1)
            row, column = np.nonzero((behind >= 0) & (behind < (window or np.inf)))
            seen = tree.paths[tree.text[run][row], column]
            used = np.bincount(seen) > 0
            allowed = np.zeros((len(run), used.sum()), dtype=bool)
            allowed[row, (used.cumsum() - 1)[seen]] = True
            runs.append(Run(np.flatnonzero(used), allowed))
        return plan(self.network, runs)
