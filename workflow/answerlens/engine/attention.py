"""Attention in which each node of a tree sees its ancestors, as far as the model's mask allows.

Neighbouring nodes have nearly the same ancestors, so they go in runs, each with only the keys that
it can see. One mask over the whole tree would cost the square of its size.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import batched, groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor

from answerlens.engine.kernels import Mix, Runs, Scoring, choose_kernel
from answerlens.engine.network import Network
from answerlens.engine.trees import Tree

Slot = tuple[int, int]  # a block's index, and which of its calls of attention
# From a slot and the new nodes' keys and values, each [nodes, heads, size], to those of all nodes.
Keys = Callable[[Slot, Tensor, Tensor], tuple[Tensor, Tensor]]

GPU_RUN, GPU_KEYS = 128, 2**16  # queries in a run, and keys that one call may gather


@dataclass(frozen=True, eq=False)
class Mask:
    """What transformers would make a mask from. Here it is asked about positions in a text."""

    sees: Callable[[int, int, Tensor, Tensor], Tensor]  # of a row, a head, queries and keys
    reach: int | None  # no token sees one that is this far behind

    @staticmethod
    @cache
    def sliding(window: int | None) -> Mask:
        return Mask(lambda _, __, q, k: (k <= q) & (q - k < (window or torch.inf)), window)


class TreeAttention:
    """In the last block, only the nodes `read` (default: all) get a result."""

    def __init__(
        self, network: Network, tree: Tree, read: np.ndarray | None, keys: Keys | None = None
    ) -> None:
        self.network, self.tree, self.keys = network, tree, keys
        self.read = None if read is None else network.tensor(read)
        self.every = np.arange(len(tree.text))
        self.last_nodes = self.every if read is None or len(read) >= len(self.every) else read
        self.slot: Slot = (0, 0)
        self.masks: dict[Slot, Mask] = {}  # those of its first pass, so that plans serve again
        self.runs: dict[tuple[Mask, bool], list[Runs]] = {}
        self.mixes: dict[tuple[Mask, bool, int, int], Mix] = {}

    def enter(self, block: int) -> None:
        self.slot = (block, 0)

    def only_needed(self) -> Tensor | None:
        """The nodes whose results the running block must give; None: all."""
        last = self.slot[0] == len(self.network.blocks) - 1
        return self.read if last and self.last_nodes is not self.every else None

    def __call__(self, q: Tensor, k: Tensor, v: Tensor, mask: Any, options: dict) -> Tensor:
        """From [copies of the tree, heads, nodes, size] to [copies, nodes, heads, size]."""
        tensors = {name for name, value in options.items() if isinstance(value, Tensor)}
        if not isinstance(mask, Mask) or tensors - {"s_aux", "position_ids", "cache_position"}:
            raise NotImplementedError("the model shapes its attention in a way of its own")
        (copies, _, nodes, size), card, home = q.shape, q.device, self.network.device
        slot, self.slot = self.slot, (self.slot[0], self.slot[1] + 1)
        q, k, v = (part.permute(2, 0, 1, 3).flatten(1, 2).to(home) for part in (q, k, v))
        k, v = self.keys(slot, k, v) if self.keys else (k, v)
        needed = self.only_needed()
        plan = (self.masks.setdefault(slot, mask), needed is not None)
        if plan not in self.runs:
            self.runs[plan] = list(self._plan(*plan))
        if (shape := (*plan, q.shape[1], k.shape[1])) not in self.mixes:
            self.mixes[shape] = choose_kernel(self.runs[plan], *shape[2:], q.dtype)
        if (sinks := options.get("s_aux")) is not None:
            sinks = sinks.to(home).repeat(copies)
        scoring = Scoring(options.get("scaling") or size**-0.5, options.get("softcap"), sinks)
        mixed = self.mixes[shape](scoring, q if needed is None else q[needed], k, v)
        if needed is not None:
            mixed = mixed.new_zeros(nodes, *mixed.shape[1:]).index_copy_(0, needed, mixed)
        return mixed.unflatten(1, (copies, -1)).transpose(0, 1).contiguous().to(card)

    def _plan(self, mask: Mask, few: bool) -> Iterator[Runs]:
        tree, tensor, on_cpu = self.tree, self.network.tensor, self.network.device.type == "cpu"
        nodes = self.last_nodes if few else self.every
        # A CPU pays for each masked pair, and a GPU for each call and each key that it gathers.
        longest = tree.paths.shape[1]
        size = (64 if longest < 256 else 256) if on_cpu else max(GPU_RUN, longest // 4)
        depth = np.zeros(tree.known + len(tree.text) + 1, int)  # the last is for padding
        depth[tree.paths] = np.arange(longest)
        depth[-1], paths = 0, tensor(tree.paths)

        def with_keys(run: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            at = tree.position[run]
            first = max(0, at.min() - mask.reach + 1) if mask.reach else 0
            keys = np.unique(tree.paths[np.unique(tree.text[run]), first : at.max() + 1])
            return run, keys[(keys >= 0) & (keys <= tree.known + run.max())]

        runs = [with_keys(nodes[start : start + size]) for start in range(0, len(nodes), size)]
        most = max(len(keys) for _, keys in runs)
        for _, alike in groupby(runs, lambda run: len(run[0])):
            for some in batched(alike, 1 if on_cpu else max(1, GPU_KEYS // most), strict=False):
                width = max(len(keys) for _, keys in some)
                keys = np.full((len(some), width if on_cpu else -(-width // 16) * 16), -1)
                for row, (_, own) in zip(keys, some, strict=True):
                    row[: len(own)] = own
                queries = np.array([run for run, _ in some])[..., None]
                key, at = tensor(keys[:, None]), tensor(depth[keys][:, None])
                ancestor = paths[tensor(tree.text[queries]), at] == key
                yield Runs(keys, ancestor & mask.sees(0, 0, tensor(tree.position[queries]), at))
