"""Two ways to compute attention in which each query has its own keys."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad, scaled_dot_product_attention

from answerlens.engine.network import capped
from answerlens.engine.products import product, uses_onednn

LARGE = 2**16  # scores of one head, from which `product` beats the fused kernel on a CPU
PAIR_COST = 3  # of one score on a CPU when made alone, in scores of a matrix product
LONG = 4096  # keys, from which a GPU's mask is worth shortening


class Runs(NamedTuple):
    """Runs of consecutive queries, each with the keys that any of them sees."""

    keys: np.ndarray  # [runs, keys], ascending and then -1
    allowed: Tensor  # [runs, queries, keys]


class Scoring(NamedTuple):
    scale: float
    cap: float | None  # through tanh
    sinks: Tensor | None  # [heads]: one more score, whose weight goes to nothing


# From queries, keys and values, each [nodes, heads, size], to the queries' results.
Mix = Callable[[Scoring, Tensor, Tensor, Tensor], Tensor]


def choose_kernel(plan: Sequence[Runs], heads: int, key_heads: int, dtype: torch.dtype) -> Mix:
    if not plan[0].allowed.is_cpu:
        return _run_by_run(plan, heads // key_heads, dtype)
    if dtype != torch.float32:  # a CPU's fastest ways are in float32
        mix = choose_kernel(plan, heads, key_heads, torch.float32)
        return lambda scoring, q, k, v: mix(scoring, q.float(), k.float(), v.float()).to(dtype)
    needed = sum(np.count_nonzero(runs.allowed.numpy()) for runs in plan)
    if sum(runs.allowed.numel() for runs in plan) > PAIR_COST * needed:
        return _pair_by_pair(plan, heads, key_heads)
    return _run_by_run(plan, heads // key_heads, dtype)


def _run_by_run(plan: Sequence[Runs], group: int, dtype: torch.dtype) -> Mix:
    """Each run scores all of its keys, and masks those that a query does not see."""

    def tail_mask(allowed: Tensor) -> Tensor:
        """Without the first keys that all see, or a long text's masks would grow as its square."""
        if allowed.is_cpu or allowed.shape[-1] > LONG:
            allowed = allowed[..., int(allowed.flatten(0, 1).all(0).byte().argmin()) :]
        mask = torch.zeros_like(allowed, dtype=dtype).masked_fill_(~allowed, -torch.inf)
        return mask.repeat_interleave(group, 1)[:, None]

    def picker(keys: np.ndarray, device: torch.device) -> Callable[[Tensor], Tensor]:
        if keys.size == keys.shape[1] == keys[0, -1] - keys[0, 0] + 1:  # no gap, so no copy
            return lambda every: every[None, keys[0, 0] : keys[0, -1] + 1].transpose(1, 2)
        index = torch.from_numpy(keys.clip(0).ravel()).to(device, non_blocking=True)
        return lambda every: every.index_select(0, index).unflatten(0, keys.shape).transpose(1, 2)

    placed = [(picker(keys, allowed.device), tail_mask(allowed)) for keys, allowed in plan]
    sizes = [runs.allowed[..., 0].numel() for runs in plan]

    def mix(scoring: Scoring, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        result = q.new_empty(*q.shape[:2], v.shape[-1])
        for *parts, (pick, tail) in zip(q.split(sizes), result.split(sizes), placed, strict=True):
            # Heads that share keys become more rows of one head, which every fused kernel takes.
            queries, target = (
                part.view(len(tail), -1, k.shape[1], group, part.shape[-1]).transpose(1, 2)
                for part in parts
            )
            mixed = _masked(scoring, tail, queries.flatten(2, 3), pick(k), pick(v))
            target.copy_(mixed.unflatten(2, (-1, group)))
        return result

    return mix


def _masked(scoring: Scoring, tail: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """All are [runs, key heads, rows, size]. `tail` masks the last keys."""
    (scale, cap, sinks), unmasked = scoring, k.shape[2] - tail.shape[-1]

    def one_head(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        scores = capped(product(q, k.contiguous()), cap)
        scores[:, unmasked:] += tail[0, 0]
        return product(torch.softmax(scores, -1, out=scores), v.contiguous().T)

    if sinks is None and tail.shape[2] * k.shape[2] >= LARGE and uses_onednn(q):
        return torch.stack(list(map(one_head, q[0] * scale, k[0], v[0], strict=True)))[None]
    mask = pad(tail, (unmasked, 0)) if unmasked else tail
    if sinks is None and not cap:
        return scaled_dot_product_attention(q, k, v, mask, scale=scale)
    scores = capped((q * scale @ k.mT).float(), cap).add_(mask)
    weights = scores.softmax(-1)
    if sinks is not None:
        each = sinks.view(k.shape[1], -1).repeat(1, q.shape[2] * k.shape[1] // len(sinks))
        weights *= (scores.logsumexp(-1) - each).sigmoid_()[..., None]
    return weights.to(v.dtype) @ v


def _pair_by_pair(plan: Sequence[Runs], heads: int, key_heads: int) -> Mix:
    """Only the scores that count, with no copy of keys or values: for short texts and generation.
    Scores are a sparse matrix, with a row for each query's head and a column for each key's."""
    single = [(keys[0], allowed[0].numpy()) for keys, allowed in plan]
    counts = np.concatenate([allowed.sum(1) for _, allowed in single])
    seen = np.concatenate([keys[allowed.nonzero()[1]] for keys, allowed in single])
    lengths = counts.repeat(heads)
    starts, row = np.append(0, lengths.cumsum()), np.arange(len(lengths)).repeat(lengths)
    query, head = np.divmod(row, heads)
    pair = (counts.cumsum() - counts)[query] + np.arange(len(row)) - starts[row]
    columns = torch.from_numpy(seen[pair] * key_heads + head // (heads // key_heads))
    offsets, rows, keys = torch.from_numpy(starts), torch.from_numpy(row), seen.max() + 1
    with warnings.catch_warnings(action="ignore"):  # that sparse tensors are in beta
        shape = (len(lengths), keys * key_heads)
        pattern = torch.sparse_csr_tensor(offsets, columns, torch.zeros(len(row)), shape)
    weighted_sums = partial(embedding_bag, columns, offsets=offsets[:-1], mode="sum")

    def mix(scoring: Scoring, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        q, k, v = (part.flatten(0, 1) for part in (q, k[:keys], v[:keys]))
        scores = torch.sparse.sampled_addmm(pattern, q, k.T, alpha=scoring.scale).values()
        scores = capped(scores, scoring.cap)
        peaks = scores.new_full([len(lengths)], -torch.inf).scatter_reduce_(0, rows, scores, "amax")
        weights = scores.sub_(peaks.index_select(0, rows)).exp_()
        sinks = scoring.sinks
        totals = peaks.zero_() if sinks is None else (sinks.repeat(len(counts)) - peaks).exp_()
        mixed = weighted_sums(v, per_sample_weights=weights)
        return mixed.div_(totals.scatter_add_(0, rows, weights)[:, None]).unflatten(0, (-1, heads))

    return mix
