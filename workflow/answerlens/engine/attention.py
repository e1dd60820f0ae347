"""Attention in which each query has its own keys. `plan` picks the cheaper of two ways."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad, scaled_dot_product_attention

from answerlens.engine.network import Block, Network, capped
from answerlens.engine.products import product, suits

# From queries, keys and values, each [copies, tokens, heads, head size], to the queries' results.
Mix = Callable[[Block, Tensor, Tensor, Tensor], Tensor]

LARGE = 2**16  # scores of one head, from which `product` beats the fused kernel on a CPU
PAIR_COST = 3  # of one score on a CPU when made alone, in scores of a matrix product


class Run(NamedTuple):
    """Consecutive queries, with the keys that any of them sees."""

    keys: np.ndarray  # ascending
    allowed: np.ndarray  # [queries, keys]


def plan(network: Network, runs: Sequence[Run]) -> Mix:
    if network.device.type != "cpu":
        return _run_by_run(network, runs)
    if network.dtype != torch.float32:  # a CPU's fastest ways are in float32
        mix = plan(replace(network, dtype=torch.float32), runs)
        return lambda block, q, k, v: mix(block, q.float(), k.float(), v.float()).to(q.dtype)
    needed = sum(np.count_nonzero(run.allowed) for run in runs)
    wasteful = sum(run.allowed.size for run in runs) > PAIR_COST * needed
    return _pair_by_pair(network, runs) if wasteful else _run_by_run(network, runs)


def _scale(block: Block, q: Tensor) -> float:
    return block.scale or q.shape[-1] ** -0.5


def _run_by_run(network: Network, runs: Sequence[Run]) -> Mix:
    """Each run scores all of its keys, and masks those that a query does not see."""
    group = network.heads // network.key_heads

    def tail_mask(allowed: np.ndarray) -> Tensor:
        """Without the first keys that all see, or a long text's masks would grow as its square."""
        hidden = network.tensor(~allowed[:, allowed.all(0).argmin() :])
        mask = torch.zeros_like(hidden, dtype=network.dtype).masked_fill_(hidden, -torch.inf)
        return mask.repeat_interleave(group, 0)

    def picker(keys: np.ndarray) -> Callable[[Tensor], Tensor]:
        if keys[-1] - keys[0] < len(keys):  # they have no gap, so they need no copy
            return lambda every: every.narrow(2, int(keys[0]), len(keys))
        return partial(torch.index_select, dim=2, index=network.tensor(keys))

    placed = [(picker(keys), tail_mask(allowed)) for keys, allowed in runs]
    sizes = [len(run.allowed) for run in runs]

    def grouped(heads: Tensor) -> Tensor:
        """Heads that share keys become more rows of one head, which every fused kernel takes."""
        return heads.unflatten(2, (network.key_heads, -1)).transpose(1, 2)

    def mix(block: Block, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        result, k, v = network.empty(*q.shape), k.transpose(1, 2), v.transpose(1, 2)
        parts = zip(grouped(q).split(sizes, 2), grouped(result).split(sizes, 2), strict=True)
        for (queries, target), (pick, tail) in zip(parts, placed, strict=True):
            mixed = _masked(block, tail, queries.flatten(2, 3), pick(k), pick(v))
            target.copy_(mixed.unflatten(2, target.shape[2:4]))
        return result

    return mix


def _masked(block: Block, tail: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """All are [copies, key heads, rows, head size]. `tail` masks the last keys."""
    scale, unmasked = _scale(block, q), k.shape[2] - tail.shape[1]

    def masked(scores: Tensor) -> Tensor:
        scores = capped(scores, block.cap)
        scores[..., unmasked:] += tail
        return scores

    def one_head(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        scores = masked(product(q, k.contiguous()))
        return product(torch.softmax(scores, -1, out=scores), v.contiguous().T)

    if len(q) == 1 and len(tail) * k.shape[2] >= LARGE and suits(q):
        return torch.stack(list(map(one_head, q[0] * scale, k[0], v[0], strict=False)))[None]
    if block.cap:
        return masked(q @ k.mT * scale).softmax(-1, dtype=torch.float32).to(v.dtype) @ v
    return scaled_dot_product_attention(q, k, v, pad(tail, (unmasked, 0)), scale=scale)


def _pair_by_pair(network: Network, runs: Sequence[Run]) -> Mix:
    """Only the scores that count, with no copy of keys or values: for short texts and generation.
    Scores are a sparse matrix, with a row for each query's head and a column for each key's."""
    key_head = np.arange(network.heads) // (network.heads // network.key_heads)
    counts = np.concatenate([run.allowed.sum(1) for run in runs])
    seen = np.concatenate([run.keys[run.allowed.nonzero()[1]] for run in runs])
    lengths = counts.repeat(network.heads)
    starts, row = np.append(0, lengths.cumsum()), np.arange(len(lengths)).repeat(lengths)
    query, head = np.divmod(row, network.heads)
    pair = (counts.cumsum() - counts)[query] + np.arange(len(row)) - starts[row]
    columns = torch.from_numpy(seen[pair] * network.key_heads + key_head[head])
    offsets, rows, keys = torch.from_numpy(starts), torch.from_numpy(row), seen.max() + 1
    with warnings.catch_warnings(action="ignore"):  # that sparse tensors are in beta
        shape = (len(lengths), keys * network.key_heads)
        pattern = torch.sparse_csr_tensor(offsets, columns, torch.zeros(len(row)), shape)

    def one_copy(block: Block, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        q, k, v = (part.flatten(0, 1) for part in (q, k[:keys], v[:keys]))
        scores = torch.sparse.sampled_addmm(pattern, q, k.T, alpha=_scale(block, q)).values()
        scores = capped(scores, block.cap)
        peaks = scores.new_full([len(lengths)], -torch.inf).scatter_reduce_(0, rows, scores, "amax")
        weights = scores.sub_(peaks.index_select(0, rows)).exp_()
        mixed = embedding_bag(columns, v, offsets[:-1], mode="sum", per_sample_weights=weights)
        return mixed.div_(peaks.zero_().scatter_add_(0, rows, weights)[:, None])

    def mix(block: Block, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        mixed = list(map(partial(one_copy, block), q, k, v, strict=False))
        return (torch.cat(mixed) if len(mixed) > 1 else mixed[0]).view(q.shape)

    return mix
