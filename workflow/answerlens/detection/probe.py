"""A linear probe: a ridge classifier on standardized states."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve

PROBE_DEPTH = 0.75
PENALTY = 2  # times the width
ROWS_AT_ONCE = 4096


def probe_point(points: int) -> int:
    """Which of a model's points in the residual stream a probe reads."""
    return 2 * round(PROBE_DEPTH * (points // 2))


def unit_scale(states: np.ndarray) -> np.ndarray:
    """The states with a root mean square of 1, which float16 can hold."""
    states = states.astype(np.float32)
    return (states / np.sqrt(np.square(states).mean(-1, keepdims=True))).astype(np.float16)


def probe_scores(
    states: np.ndarray, wrong: np.ndarray, folds: Sequence[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    """The scores of each fold's tested rows in turn. A fold trains on all other rows, so their sums
    are the whole set's less the fold's own, and no fold multiplies them out again."""
    width = states.shape[1]
    centre = states[:ROWS_AT_ONCE].mean(0, dtype=np.float32)  # keeps float32 sums exact enough

    def sums(rows: np.ndarray) -> np.ndarray:
        """The sums of products among the state's coordinates, the label and 1."""
        total = np.zeros((width + 2, width + 2), np.float32)
        for part in np.array_split(rows, len(rows) // ROWS_AT_ONCE + 1):
            columns = [states[part] - centre, 2 * wrong[part, None] - 1, np.ones((len(part), 1))]
            block = np.hstack(columns, dtype=np.float32)
            total += block.T @ block
        return total

    tested = [sums(test) for _, test in folds]
    always_trained = np.setdiff1d(folds[0][0], np.concatenate([test for _, test in folds]))
    every, scores = sum(tested, sums(always_trained)), []
    for (train, test), own in zip(folds, tested, strict=True):
        products = every - own
        means = products[-1, :-1] / len(train)
        scatter = products[:-1, :-1] - len(train) * np.outer(means, means)
        variances = (scatter.diagonal()[:width] / len(train)).clip(1e-8)
        scatter[np.diag_indices(width)] += PENALTY * width * variances
        weights = solve(scatter[:width, :width], scatter[:width, -1], assume_a="pos")
        scores.append((states[test] - centre - means[:width]) @ weights + means[-1])
    return np.concatenate(scores)
