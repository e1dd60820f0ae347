"""Confidence intervals from a bootstrap over clusters, such as passages or subjects.

Whole clusters are resampled, as their members are alike. A bootstrap of few clusters is too sure of
itself, so its percentiles are widened by Student's t, and very few give no interval (NaN).
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtrit

ALPHA = 0.05
MIN_CLUSTERS = 5
RESAMPLES = 2000
AT_ONCE = 50  # resamples, which bounds the memory


class Interval(NamedTuple):
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def named(self, name: str) -> dict[str, np.ndarray]:
        """The three values as a table's columns: `name`, `name_low` and `name_high`."""
        return {name: self.mean[()], f"{name}_low": self.low[()], f"{name}_high": self.high[()]}


def mean_interval(
    values: ArrayLike,
    clusters: ArrayLike,
    seed: int,
    of: Callable[[np.ndarray], np.ndarray] = np.asarray,
    weights: ArrayLike = 1,
) -> Interval:
    """The weighted mean of `values` [n, ...] over n, with a 95% interval. `of` turns a batch of
    such means [resamples, ...] into another statistic, such as the ratio of two."""
    values = np.asarray(values, dtype=float)
    codes, names = pd.factorize(np.asarray(clusters))
    sums = np.zeros((len(names), values[0].size))
    each = np.broadcast_to(np.asarray(weights, dtype=float), len(values))
    np.add.at(sums, codes, values.reshape(len(values), -1) * each[:, None])
    sizes = np.bincount(codes, each)

    def statistic(draws: np.ndarray) -> np.ndarray:
        means = draws @ sums / (draws @ sizes)[:, None]
        return of(means.reshape(len(draws), *values.shape[1:]))

    return bootstrap(statistic, len(names), seed)


def ratio(means: np.ndarray) -> np.ndarray:
    """For `mean_interval`'s `of`: the first mean over the second."""
    return means[:, 0] / means[:, 1]


def peak_layer(means: np.ndarray) -> np.ndarray:
    """For `mean_interval`'s `of`: the layer of the largest mean, from 1. Of equals, the first."""
    return means.argmax(1) + 1


def equal_weights(groups: pd.Series) -> pd.Series:
    """For `mean_interval`'s `weights`: they make it the mean of the groups' means."""
    return 1 / groups.map(groups.value_counts())


def auroc_interval(scores: ArrayLike, truth: ArrayLike, clusters: ArrayLike, seed: int) -> Interval:
    """The AUROC, or how often a true case scores above a false one, with a 95% interval."""
    order = np.argsort(scores)
    scores, truth, clusters = (np.asarray(each)[order] for each in (scores, truth, clusters))
    codes, names = pd.factorize(clusters)
    return bootstrap(_auroc(scores, truth, codes), len(names), seed)


def auroc_lead_interval(
    scores: np.ndarray, others: np.ndarray, truth: np.ndarray, clusters: ArrayLike, seed: int
) -> Interval:
    """The AUROC of `scores` less that of `others`, with a paired 95% interval."""
    codes, names = pd.factorize(np.asarray(clusters))
    first, second = _auroc(scores, truth, codes), _auroc(others, truth, codes)
    return bootstrap(lambda weights: first(weights) - second(weights), len(names), seed)


def _auroc(
    scores: np.ndarray, truth: np.ndarray, codes: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """The AUROC as a statistic for `bootstrap`. `codes` number the clusters."""
    order = np.argsort(scores)
    ranked, positive, codes = scores[order], truth[order], codes[order]
    trues, falses = codes[positive], codes[~positive]
    below, through = (
        np.searchsorted(ranked[~positive], ranked[positive], side) for side in ("left", "right")
    )

    def statistic(weights: np.ndarray) -> np.ndarray:
        by_cluster = np.ascontiguousarray(weights.T, np.float32)
        passed = np.zeros((len(falses) + 1, len(weights)), np.float32)
        np.cumsum(by_cluster[falses], axis=0, out=passed[1:])
        counts = by_cluster[trues]
        wins = (counts * (passed[below] + passed[through])).sum(0, dtype=float) / 2
        return wins / counts.sum(0, dtype=float) / passed[-1]

    return statistic


def bootstrap(statistic: Callable[[np.ndarray], np.ndarray], clusters: int, seed: int) -> Interval:
    """The interval of a `statistic` of how often each cluster was drawn, [resamples, clusters]."""
    with np.errstate(divide="ignore", invalid="ignore"):
        observed = np.asarray(statistic(np.ones((1, clusters)))[0], dtype=float)
        if clusters < MIN_CLUSTERS or np.isnan(observed).all():
            return Interval(observed, *np.full((2, *observed.shape), np.nan))
        resampled = np.concatenate([statistic(weights) for weights in _draws(clusters, seed)])
    tail = ndtr(np.sqrt(clusters / (clusters - 1)) * stdtrit(clusters - 1, ALPHA / 2))
    ends = np.nanquantile(resampled, [tail, 1 - tail], axis=0, method="nearest")
    return Interval(observed, *ends)


def _draws(clusters: int, seed: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(seed)
    for _ in range(RESAMPLES // AT_ONCE):
        draws = rng.integers(clusters, size=(AT_ONCE, clusters))
        yield np.array([np.bincount(draw, minlength=clusters) for draw in draws], dtype=float)
