"""A linear probe: a ridge classifier on standardized states."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from answerlens.detection.folds import Split
from answerlens.detection.linear import Linear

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


class Probes:
    """Probes on all rows but those that some folds test. Each fold's sums are made once, so no
    probe multiplies the states out again."""

    def __init__(
        self,
        states: np.ndarray,
        wrong: np.ndarray,
        folds: Sequence[Split],
        penalty: float = PENALTY,
    ) -> None:
        self.penalty = penalty
        self.width = width = states.shape[1]
        self.centre = states[:ROWS_AT_ONCE].mean(0, dtype=np.float32)  # keeps float32 sums exact

        def sums(rows: np.ndarray) -> np.ndarray:
            """The sums of products among the state's coordinates, the label and 1."""
            total = np.zeros((width + 2, width + 2), np.float32)
            for part in np.array_split(rows, len(rows) // ROWS_AT_ONCE + 1):
                labels = [2 * wrong[part, None] - 1, np.ones((len(part), 1))]
                block = np.hstack([states[part] - self.centre, *labels], dtype=np.float32)
                total += block.T @ block
            return total

        self.tested = [sums(test) for _, test in folds]
        always_trained = np.setdiff1d(folds[0][0], np.concatenate([test for _, test in folds]))
        self.every = sum(self.tested, sums(always_trained))

    def without(self, folds: Collection[int]) -> Linear:
        width, products = self.width, self.every - sum(self.tested[fold] for fold in folds)
        count = max(1, products[-1, -1])
        means = products[-1, :-1] / count
        scatter = products[:-1, :-1] - count * np.outer(means, means)
        variances = (scatter.diagonal()[:width] / count).clip(1e-8)
        scatter[np.diag_indices(width)] += self.penalty * width * variances
        weights = cho_solve(cho_factor(scatter[:width, :width]), scatter[:width, -1]).astype(float)
        return Linear(weights, means[-1] - (self.centre + means[:width]) @ weights)


def probe_scores(states: np.ndarray, wrong: np.ndarray, folds: Sequence[Split]) -> np.ndarray:
    """The scores of each fold's tested rows in turn."""
    probes = Probes(states, wrong, folds)
    return np.concatenate(
        [probes.without([fold]).log_odds(states[test]) for fold, (_, test) in enumerate(folds)]
    )
