"""The detector's two stages: a probe on each view of the states, and a logistic regression on the
probes' scores and the other signals. Both are linear, and so is the whole."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np

from answerlens.detection.detector import Calibration
from answerlens.detection.folds import Split
from answerlens.detection.linear import Linear
from answerlens.detection.probe import ridge_probes
from answerlens.errors import TooLittleData

PROBE_PENALTY = 6  # times the width
PENALTY = 30  # of the logistic regression

type Folds = frozenset[int]


def fit_stacks(
    views: Sequence[np.ndarray], signals: np.ndarray, wrong: np.ndarray, folds: Sequence[Split]
) -> list[tuple[Linear, Calibration]]:
    """A scorer of the views and the signals side by side, and its calibration: one without each
    fold, and last one on all rows. Each stage learns from scores of rows that the one before never
    saw, and no weight of a fold's scorer has seen that fold."""
    numbers, limits = range(len(folds)), np.array([signals.min(0), signals.max(0)])
    wanted = [frozenset(some) for size in range(4) for some in combinations(numbers, size)]
    trained = [
        np.array([row for fold in numbers if fold not in without for row in folds[fold][1]], int)
        for without in wanted
    ]
    probes = [
        dict(zip(wanted, ridge_probes(states, wrong, trained, PROBE_PENALTY), strict=True))
        for states in views
    ]

    def others(without: Folds) -> tuple[list[tuple[Folds, int]], np.ndarray]:
        """Each remaining fold with the folds that its scores must do without, and their labels."""
        rest = [fold for fold in numbers if fold not in without]
        labels = np.array([label for fold in rest for label in wrong[folds[fold][1]]])
        if len(set(labels)) < 2:
            raise TooLittleData("Too few folds have both correct and wrong answers to learn from.")
        return [(without | {fold}, fold) for fold in rest], labels

    @cache
    def first_stage(without: Folds, fold: int) -> np.ndarray:
        test, each = folds[fold][1], zip(probes, views, strict=True)
        scores = [own[without].log_odds(states[test]) for own, states in each]
        return np.column_stack([*scores, signals[test]])

    @cache
    def second_stage(without: Folds) -> Linear:
        parts, labels = others(without)
        return Linear.logistic(np.vstack([first_stage(*part) for part in parts]), labels, PENALTY)

    def fit(without: Folds) -> tuple[Linear, Calibration]:
        second, (parts, labels) = second_stage(without), others(without)
        unseen = [second_stage(more).log_odds(first_stage(more, fold)) for more, fold in parts]
        shares, rest = np.split(second.weights, [len(views)])
        first = [(share, own[without]) for share, own in zip(shares, probes, strict=True)]
        weights = np.concatenate([*(share * probe.weights for share, probe in first), rest])
        bias = second.bias + sum(share * probe.bias for share, probe in first)
        return Linear(weights, bias, limits), Calibration.fit(np.concatenate(unseen), labels)

    return [*(fit(frozenset([fold])) for fold in numbers), fit(frozenset())]
