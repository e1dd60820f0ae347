"""Table 3 and the ROC curves, and the detector that a run stores."""

from pathlib import Path

import pandas as pd

from answerlens.detection.calibration import calibration_tables, held_out_probabilities, why_unfit
from answerlens.detection.detector import Calibration, Detector, save_detector
from answerlens.detection.trees import Trees, grow_trees
from answerlens.detection.trials import COLUMNS, Trial, roc_rows, score_rows
from answerlens.errors import TooLittleData
from answerlens.io.tables import labelled
from answerlens.recall.data.pairs import output_tokens, with_paper_labels
from answerlens.recall.detection.baselines import Observed, held_out_scores
from answerlens.recall.detection.protocols import PROTOCOLS, choose_queries, splits

STORED = ("answerlens", "curves_token")  # the detector behind `detect`


def run_trial(observed: Observed, queries: str, protocol: str, seed: int) -> Trial:
    answers = with_paper_labels(observed.answers) if protocol == "paper" else observed.answers
    chosen = choose_queries(answers, queries, seed)
    folds = splits(chosen, protocol, seed)
    scores = held_out_scores(observed, chosen, protocol, folds, seed)
    return Trial.of(PROTOCOLS[protocol], chosen, folds, scores)


def detection_rows(trial: Trial, seed: int) -> pd.DataFrame:
    """The rows of Table 3 under one protocol."""
    counts = {f"{unit}s": trial.chosen[unit].nunique() for unit in ("fact", "relation")}
    return score_rows(trial, ("svm", "shortcut"), seed).assign(**counts)


def detection_tables(
    observed: Observed, queries: str, seed: int, detector: Path | None = None
) -> dict[str, pd.DataFrame]:
    """The tables on one set of queries, by their file names. Given a folder, it also stores the
    `detector` there. That leaves out the paper's protocol, which needs the right answer."""
    scores, curves = [], []
    trials: dict[str, Trial | str] = {}
    for protocol in list(PROTOCOLS)[bool(detector) :]:
        try:
            trials[protocol] = trial = run_trial(observed, queries, protocol, seed)
            own, roc = detection_rows(trial, seed), roc_rows(trial)
        except TooLittleData as reason:
            trials[protocol] = str(reason)
            roc = pd.DataFrame({"note": [f"Under {protocol}: {reason}"]})
            own = roc.reindex(columns=[*COLUMNS, "note"])
        scores.append(labelled(own, protocol=protocol, queries=queries))
        curves.append(labelled(roc, protocol=protocol))
    tables = {queries: pd.concat(scores), "detector_roc": pd.concat(curves)}
    if detector:
        tables |= store_detector(observed, trials["label_free"], detector, seed)
    return tables


def store_detector(
    observed: Observed, trial: Trial | str, folder: Path, seed: int
) -> dict[str, pd.DataFrame]:
    """Trains the detector on all of a trial's queries, and returns the tables of its calibration.
    A text in place of the trial says why there is none."""
    if isinstance(trial, str):
        save_detector(trial, folder)
        note = pd.DataFrame({"note": [trial]})
        return {"detector_in_use": note, "detector_calibration": note, "scores": note}
    tables = calibration_tables(trial, STORED, seed)
    predicted = held_out_probabilities(trial, STORED)
    tables["scores"] = pd.DataFrame({"row": trial.tested.index, "p_hallucination": predicted})
    unfit = why_unfit(tables["detector_in_use"].iloc[0])
    save_detector(f"{unfit} Use more facts." if unfit else _train(observed, trial, seed), folder)
    return tables


def _train(observed: Observed, trial: Trial, seed: int) -> Detector:
    keys = output_tokens(trial.tested, at_object=False)
    return Detector(
        Trees(grow_trees(observed.tree_features(keys), trial.wrong, seed).model_to_string()),
        Calibration.fit(trial.scores[STORED], trial.wrong),
        observed.curves.attributes["model"],
        observed.curves.lenses,
        trial.tested["prompt"].iloc[0],
        observed.vectors.at("state", keys[:1])[0].astype(float).tolist(),
    )
