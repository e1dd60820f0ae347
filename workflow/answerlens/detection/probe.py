"""A linear probe: a ridge classifier on standardized states."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from answerlens.detection.folds import Split
from answerlens.detection.linear import Linear

PROBE_DEPTH = 0.75
PENALTY = 2  # times the width
ROWS_AT_ONCE = 4096
STILL = 1e-5  # a variance, as a share of the mean square, below which a coordinate is constant


def probe_point(points: int) -> int:
    """Which of a model's points in the residual stream a probe reads."""
    return 2 * round(PROBE_DEPTH * (points // 2))


def unit_scale(states: np.ndarray) -> np.ndarray:
    """The states with a root mean square of 1, which float16 can hold."""
    states = states.astype(np.float32)
    return (states / np.sqrt(np.square(states).mean(-1, keepdims=True))).astype(np.float16)


class _Sums:
    """Over some rows: the sums of products among the state's coordinates, the label and 1."""

    def __init__(self, states: np.ndarray, wrong: np.ndarray, centre: np.ndarray) -> None:
        parts = np.array_split(np.arange(len(states)), len(states) // ROWS_AT_ONCE + 1)
        ends = np.column_stack([2 * wrong - 1, np.ones(len(wrong))])
        blocks = (np.hstack([states[own] - centre, ends[own]], dtype=np.float32) for own in parts)
        if 2 * len(states) < len(centre):  # few rows cost less than their products
            block = np.vstack(list(blocks))
            self.factors, self.squares = [block.T, block], np.square(block).sum(0)
        else:
            total = reduce(np.add, (block.T @ block for block in blocks))
            self.factors, self.squares = [total], total.diagonal()

    def times(self, columns: np.ndarray) -> np.ndarray:
        for factor in reversed(self.factors):
            columns = factor @ columns.astype(np.float32)
        return columns


def ridge_probes(
    states: np.ndarray, wrong: np.ndarray, trained: Sequence[np.ndarray], penalty: float = PENALTY
) -> list[Linear]:
    """A probe for each set of `trained` rows of `states` [n, d], such as some folds together.

    Rows that train the same probes share their sums. All probes are solved at once by conjugate
    gradients, which the strong penalty makes far cheaper than a factorization for each.
    """
    width, centre = states.shape[1], states[:ROWS_AT_ONCE].mean(0, dtype=np.float32)
    member = np.array([np.isin(np.arange(len(states)), rows) for rows in trained]).T
    kinds, kind = np.unique(member, axis=0, return_inverse=True)
    parts = [
        (_Sums(states[kind == at], wrong[kind == at], centre), own)
        for at, own in enumerate(kinds)
        if own.any()
    ]

    def times(weights: np.ndarray, label: float = 0, one: float = 0) -> np.ndarray:
        """Each probe's sums, times its column of `weights` and those of the label and 1."""
        columns = np.pad(weights, [(0, 2), (0, 0)])
        columns[-2], columns[-1], result = label, one, np.zeros_like(columns)
        for sums, own in parts:
            result[:, own] += sums.times(columns[:, own])
        return result

    zeros = np.zeros((width, len(trained)))
    count = member.sum(0).clip(1)
    means, [label], _ = np.split(times(zeros, one=1) / count, [width, width + 1])
    squares = sum(np.outer(sums.squares[:width], own) for sums, own in parts) / count
    variances = squares - np.square(means)
    scales = np.where(variances > STILL * squares + 1e-12, variances, np.inf) ** -0.5

    def normal_equations(flat: np.ndarray) -> np.ndarray:
        weights = flat.reshape(scales.shape) * scales
        scatter = times(weights)[:width] - count * means * (means * weights).sum(0)
        return (scatter * scales).ravel() + penalty * width * flat

    with_label = (times(zeros, label=1)[:width] - count * means * label) * scales
    system = LinearOperator((scales.size,) * 2, normal_equations, dtype=float)
    weights = cg(system, with_label.ravel(), rtol=1e-6)[0].reshape(scales.shape) * scales
    biases = label - ((centre[:, None] + means) * weights).sum(0)
    return list(map(Linear, np.ascontiguousarray(weights.T), biases, strict=True))


def probe_scores(
    states: np.ndarray, wrong: np.ndarray, folds: Sequence[Split], penalty: float = PENALTY
) -> np.ndarray:
    """The scores of each fold's tested rows in turn."""
    probes = ridge_probes(states, wrong, [train for train, _ in folds], penalty)
    return np.concatenate(
        [probe.log_odds(states[test]) for probe, (_, test) in zip(probes, folds, strict=True)]
    )
