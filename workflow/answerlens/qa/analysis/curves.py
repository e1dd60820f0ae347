"""The logit lens on the span's first token, in correct and in wrong answers."""

import numpy as np
import pandas as pd

from answerlens.analysis.intervals import Interval, mean_interval
from answerlens.detection.folds import wrong_labels
from answerlens.io.tables import labelled
from answerlens.qa.data.grading import trained_on
from answerlens.qa.measure.stored import Observed

STRATA = 10  # of the token's final probability


def _graded(answers: pd.DataFrame, observed: Observed) -> tuple[pd.DataFrame, np.ndarray, dict]:
    own = answers[trained_on(answers)]
    return own, wrong_labels(own), dict(observed.at(own.index))


def mean_curves(answers: pd.DataFrame, observed: Observed, seed: int) -> pd.DataFrame:
    """By layer: the token's mean probability, and how often it comes first."""
    graded, wrong, curves = _graded(answers, observed)
    measures = {"probability": curves["curves/prob"], "first": curves["curves/rank"] == 1}
    return pd.concat(
        labelled(
            pd.DataFrame(found._asdict()).reset_index(names="layer"), measure=name, outcome=kind
        )
        for name, values in measures.items()
        for kind, own in [("correct", ~wrong), ("wrong", wrong)]
        for found in [mean_interval(values[own], graded["cluster"][own], seed)]
    )


def contrasts(answers: pd.DataFrame, observed: Observed, seed: int) -> pd.DataFrame:
    """Each measure in wrong answers over that in correct ones. `matched` weights the answers so
    that the token's final probability is spread alike in both."""
    graded, wrong, curves = _graded(answers, observed)
    prob, middle = curves["curves/prob"], (curves["curves/prob"].shape[1] - 1) // 2
    measures = {
        "rise": np.diff(prob[:, middle:-1]).max(1, initial=0),
        "surfacing": (curves["curves/rank"][:, 1:-1] == 1).any(1),
    }
    rows = []
    for name, weights in {"all": np.ones(len(wrong)), "matched": _matching(prob, wrong)}.items():
        sides = np.column_stack([wrong, ~wrong]) * weights[:, None]
        for measure, values in measures.items():
            sums = np.stack([sides * values[:, None], sides], axis=1)
            found = mean_interval(sums, graded["cluster"], seed, of=_both_means_and_ratio)
            rows.append(
                {"contrast": measure, "answers": name}
                | {"in_wrong": found.mean[0], "in_correct": found.mean[1]}
                | Interval(*(part[2] for part in found)).named("ratio")
                | {"fewest": (sides > 0).sum(0).min()}
            )
    return pd.DataFrame(rows)


def _matching(prob: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    """Weights that give both outcomes the same mass in each stratum: that of the rarer one."""
    stratum = np.minimum(prob[:, -1] * STRATA, STRATA - 1).astype(int)
    counts = np.array([np.bincount(stratum[side], minlength=STRATA) for side in (~wrong, wrong)])
    return counts.min(0)[stratum] / counts[wrong * 1, stratum]


def _both_means_and_ratio(means: np.ndarray) -> np.ndarray:
    each = means[:, 0] / means[:, 1]
    return np.column_stack([each, each[:, 0] / each[:, 1]])
