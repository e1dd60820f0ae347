"""How well a detector's calibrated probabilities hold on the rows that it was not trained on."""

import numpy as np
import pandas as pd

from answerlens.analysis.intervals import auroc_interval, mean_interval
from answerlens.detection.detector import Calibration
from answerlens.detection.trials import Name, Trial

BINS = 10
MIN_QUERIES = 100


def calibration_tables(trial: Trial, name: Name, seed: int) -> dict[str, pd.DataFrame]:
    """`detector_in_use` and `detector_calibration`, with each fold calibrated on the others."""
    scores, wrong, clusters = trial.scores[name], trial.wrong, trial.tested[trial.unit].to_numpy()
    predicted = np.empty(len(scores))
    for fold in trial.tested["fold"].unique():
        own = (trial.tested["fold"] == fold).to_numpy()
        predicted[own] = Calibration.fit(scores[~own], wrong[~own]).probability(scores[own])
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
        f"One needs {MIN_QUERIES} graded queries and must beat guessing, but on "
        f"{summary['tested']:.0f} its AUROC may be {summary['auroc_low']:.2f}."
    )
