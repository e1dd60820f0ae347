"""The detector that a run ships: trained on all graded queries, and calibrated on them."""

from pathlib import Path

import numpy as np
import pandas as pd

from answerlens.analysis.intervals import auroc_interval, mean_interval
from answerlens.detection.trees import Trees
from answerlens.recall.data.pairs import output_tokens
from answerlens.recall.detection.baselines import Observed
from answerlens.recall.detection.detector import Detector, save_detector
from answerlens.recall.detection.ours import Calibration, grow_trees
from answerlens.recall.detection.scoring import Trial

BINS = 10
MIN_QUERIES = 100


def ship(
    observed: Observed, trial: Trial | str, folder: Path, seed: int
) -> dict[str, pd.DataFrame]:
    """Saves the detector, and returns the tables on it by their file names."""
    if isinstance(trial, str):
        save_detector(trial, folder)
        note = pd.DataFrame({"note": [trial]})
        return {"detector_in_use": note, "detector_calibration": note}
    tables = calibration_tables(trial, seed)
    scores = tables["detector_in_use"].iloc[0]
    if scores["tested"] >= MIN_QUERIES and scores["auroc_low"] > 0.5:
        save_detector(_train(observed, trial, seed), folder)
    else:
        reason = (
            f"One needs {MIN_QUERIES} graded queries and must beat guessing, but on "
            f"{scores['tested']:.0f} its AUROC may be {scores['auroc_low']:.2f}. Use more facts."
        )
        save_detector(reason, folder)
    return tables


def _train(observed: Observed, trial: Trial, seed: int) -> Detector:
    keys = output_tokens(trial.tested, at_object=False)
    return Detector(
        Trees(grow_trees(observed.our_features(keys), trial.wrong, seed).model_to_string()),
        Calibration.fit(_our_scores(trial), trial.wrong),
        observed.curves.attributes["model"],
        observed.curves.lenses,
        trial.tested["prompt"].iloc[0],
        observed.vectors.at("state", keys[:1])[0].astype(float).tolist(),
    )


def calibration_tables(trial: Trial, seed: int) -> dict[str, pd.DataFrame]:
    """Each fold is calibrated on the others."""
    scores, wrong, subjects = _our_scores(trial), trial.wrong, trial.tested["subject"].to_numpy()
    predicted = np.empty(len(scores))
    for fold in trial.tested["fold"].unique():
        own = (trial.tested["fold"] == fold).to_numpy()
        predicted[own] = Calibration.fit(scores[~own], wrong[~own]).probability(scores[own])
    bins = np.minimum(predicted * BINS, BINS - 1).astype(int)
    curve = pd.DataFrame(
        {
            "predicted": predicted[own].mean(),
            **mean_interval(wrong[own], subjects[own], seed).named("observed"),
            "count": own.sum(),
        }
        for own in bins == np.unique(bins)[:, None]
    )
    summary = {
        "tested": len(wrong),
        "wrong_share": wrong.mean(),
        **mean_interval((predicted > 0.5) == wrong, subjects, seed).named("accuracy"),
        **auroc_interval(predicted, wrong, subjects, seed).named("auroc"),
        **mean_interval((predicted - wrong) ** 2, subjects, seed).named("brier"),
        "calibration_error": np.average(
            abs(curve["predicted"] - curve["observed"]), weights=curve["count"]
        ),
    }
    return {"detector_in_use": pd.DataFrame([summary]), "detector_calibration": curve}


def _our_scores(trial: Trial) -> np.ndarray:
    return trial.scores["answerlens", "curves_token"]
