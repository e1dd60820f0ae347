"""How well a detector's calibrated probabilities hold on the rows that it was not trained on."""

import numpy as np
import pandas as pd

from answerlens.analysis.intervals import auroc_interval, mean_interval
from answerlens.detection.detector import Calibration
from answerlens.detection.trials import Name, Trial

BINS = 10
MIN_QUERIES = 100


def fold_calibrations(trial: Trial, name: Name) -> list[Calibration]:
    """For each fold, the calibration of a detector's scores on the other folds."""
    others = (trial.tested["fold"].to_numpy() != fold for fold in trial.tested["fold"].unique())
    return [Calibration.fit(trial.scores[name][rows], trial.wrong[rows]) for rows in others]


def held_out_probabilities(trial: Trial, name: Name) -> np.ndarray:
    """A detector's probability for each tested row, with each fold calibrated on the others."""
    folds = trial.tested["fold"].to_numpy()
    predicted = [
        calibration.probability(trial.scores[name][folds == fold])
        for fold, calibration in enumerate(fold_calibrations(trial, name))
    ]
    return np.concatenate(predicted)


def calibration_tables(trial: Trial, name: Name, seed: int) -> dict[str, pd.DataFrame]:
    """`reliability_tables` of a detector's held-out probabilities in a trial."""
    clusters = trial.tested[trial.unit].to_numpy()
    return reliability_tables(held_out_probabilities(trial, name), trial.wrong, clusters, seed)


def reliability_tables(
    predicted: np.ndarray, wrong: np.ndarray, clusters: np.ndarray, seed: int
) -> dict[str, pd.DataFrame]:
    """`detector_in_use` and `detector_calibration`: how well these probabilities hold."""
    bins = np.minimum(predicted * BINS, BINS - 1).astype(int)
    curve = pd.DataFrame(
        {
            "predicted": predicted[own].mean(),
            **mean_interval(wrong[own], clusters[own], seed).named("observed"),
            "count": own.sum(),
        }
        for own in bins == np.unique(bins)[:, None]
    )
    summary = {
        "tested": len(wrong),
        "wrong_share": wrong.mean(),
        **mean_interval((predicted > 0.5) == wrong, clusters, seed).named("accuracy"),
        **auroc_interval(predicted, wrong, clusters, seed).named("auroc"),
        **mean_interval((predicted - wrong) ** 2, clusters, seed).named("brier"),
        "calibration_error": np.average(
            abs(curve["predicted"] - curve["observed"]), weights=curve["count"]
        ),
    }
    return {"detector_in_use": pd.DataFrame([summary]), "detector_calibration": curve}


def why_unfit(summary: pd.Series) -> str:
    """Why a detector with this row of `detector_in_use` is not worth storing. Empty if it is."""
    if summary["tested"] >= MIN_QUERIES and summary["auroc_low"] > 0.5:
        return ""
    return (
        f"One needs {MIN_QUERIES} graded answers and must beat guessing, but on "
        f"{summary['tested']:.0f} its AUROC may be {summary['auroc_low']:.2f}."
    )
