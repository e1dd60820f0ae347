"""The detector's two stages: a probe on each view of the states, and a logistic regression on the
probes' scores and the other signals. Both are linear, and so is the whole."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from answerlens.detection.folds import Split
from answerlens.detection.linear import Linear
from answerlens.detection.probe import Probes

PROBE_PENALTY = 6  # times the width
PENALTY = 30  # of the logistic regression


def fit_stacks(
    views: Sequence[np.ndarray], signals: np.ndarray, wrong: np.ndarray, folds: Sequence[Split]
) -> list[Linear]:
    """A scorer of the views and the signals side by side: one without each fold, and last one on
    all rows. The second stage learns from scores that a probe gave to rows that it never saw."""
    numbers = range(len(folds))
    wanted = [frozenset(some) for size in (0, 1, 2) for some in combinations(numbers, size)]
    probes = [
        {without: fitting.without(without) for without in wanted}
        for states in views
        for fitting in [Probes(states, wrong, folds, PROBE_PENALTY)]
    ]

    def fit(without: frozenset[int]) -> Linear:
        rows, scores = [], []
        for fold in sorted(set(numbers) - without):
            rows.append(test := folds[fold][1])
            each = zip(probes, views, strict=True)
            scores.append([own[without | {fold}].log_odds(states[test]) for own, states in each])
        trained = np.concatenate(rows)
        values = np.hstack([np.hstack(scores).T, signals[trained]])
        second = Linear.logistic(values, wrong[trained], PENALTY)
        shares, others = np.split(second.weights, [len(views)])
        first = [(share, own[without]) for share, own in zip(shares, probes, strict=True)]
        weights = np.concatenate([*(share * probe.weights for share, probe in first), others])
        return Linear(weights, second.bias + sum(share * probe.bias for share, probe in first))

    return [*(fit(frozenset([fold])) for fold in numbers), fit(frozenset())]
