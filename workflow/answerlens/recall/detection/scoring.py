"""Table 3, and the numbers of the ROC curves."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, roc_curve

from answerlens.analysis.intervals import auroc_interval, mean_interval
from answerlens.detection.protocols import PROTOCOLS, choose_queries, splits
from answerlens.errors import TooLittleData
from answerlens.io.tables import labelled
from answerlens.recall.data.pairs import with_paper_labels
from answerlens.recall.detection.baselines import DETECTORS, Observed, held_out_scores

COLUMNS = ["detector", "features", "accuracy", "auroc"]


@dataclass(frozen=True)
class Trial:
    """Every detector's held-out scores under one protocol."""

    protocol: str
    chosen: pd.DataFrame  # the queries
    tested: pd.DataFrame  # those that have scores, in their order, with their `fold`
    scores: dict[tuple[str, str], np.ndarray]

    @classmethod
    def run(cls, observed: Observed, queries: str, protocol: str, seed: int) -> Trial:
        answers = with_paper_labels(observed.answers) if protocol == "paper" else observed.answers
        chosen = choose_queries(answers, queries, seed)
        folds = splits(chosen, protocol, seed)
        tested = pd.concat(chosen.iloc[test].assign(fold=at) for at, (_, test) in enumerate(folds))
        return cls(
            protocol, chosen, tested, held_out_scores(observed, chosen, protocol, folds, seed)
        )

    @property
    def wrong(self) -> np.ndarray:
        return (self.tested["outcome"] == "wrong").to_numpy()

    def hits(self, name: tuple[str, str]) -> np.ndarray:
        return 1.0 * ((self.scores[name] > 0) == self.wrong)

    def best(self, detector: str, besides: tuple[str, str] | None = None) -> tuple[str, str] | None:
        names = [name for name in self.scores if name[0] == detector and name != besides]
        return max(names, key=lambda name: self.hits(name).mean(), default=None)


def detection_rows(trial: Trial, seed: int) -> pd.DataFrame:
    """`over_svm` and `over_shortcut` are paired leads in accuracy over the best other such row."""
    clusters, rows = trial.tested[PROTOCOLS[trial.protocol]], []
    for name, scores in trial.scores.items():
        row: dict[str, object] = {"detector": name[0], "features": name[1]}
        row |= mean_interval(trial.hits(name), clusters, seed).named("accuracy")
        row |= auroc_interval(scores, trial.wrong, clusters, seed).named("auroc")
        for kind in ("svm", "shortcut"):
            if rival := trial.best(kind, besides=name):
                lead = mean_interval(trial.hits(name) - trial.hits(rival), clusters, seed)
                row |= lead.named(f"over_{kind}")
        rows.append(row)
    table = pd.DataFrame(rows)
    return table[list(dict.fromkeys([*COLUMNS, *table.columns]))].assign(
        wrong_share=trial.wrong.mean(),
        chosen=len(trial.chosen),
        tested=len(trial.tested),
        **{f"{unit}s": trial.chosen[unit].nunique() for unit in ("fact", "relation")},
    )


def roc_rows(trial: Trial) -> pd.DataFrame:
    """Of each kind's detector with the largest area, which need not be its most accurate one."""
    areas = {name: roc_auc_score(trial.wrong, scores) for name, scores in trial.scores.items()}
    grid, parts = np.linspace(0, 1, 101), []
    for kind in DETECTORS:
        name = max((name for name in areas if name[0] == kind), key=areas.__getitem__)
        false, true, _ = roc_curve(trial.wrong, trial.scores[name])
        curve = pd.DataFrame({"false_alarms": grid, "caught": np.interp(grid, false, true)})
        parts.append(labelled(curve, detector=kind, features=name[1]).assign(auroc=areas[name]))
    return pd.concat(parts)


def run_trials(observed: Observed, queries: str, seed: int) -> dict[str, Trial | str]:
    """By protocol, with the reason where there is none. In use there is no right answer to choose
    the position, so `all` leaves out the paper's."""
    trials: dict[str, Trial | str] = {}
    for protocol in list(PROTOCOLS)[queries == "all" :]:
        try:
            trials[protocol] = Trial.run(observed, queries, protocol, seed)
        except TooLittleData as reason:
            trials[protocol] = str(reason)
    return trials


def trial_tables(
    trials: dict[str, Trial | str], queries: str, seed: int
) -> dict[str, pd.DataFrame]:
    """By their file names."""
    scores, curves = [], []
    for protocol, trial in trials.items():
        if isinstance(trial, str):
            own = roc = pd.DataFrame({"note": [f"Under {protocol}: {trial}"]})
        else:
            own, roc = detection_rows(trial, seed), roc_rows(trial)
        columns = list(dict.fromkeys([*COLUMNS, *own.columns]))
        scores.append(labelled(own.reindex(columns=columns), protocol=protocol, queries=queries))
        curves.append(labelled(roc, protocol=protocol))
    return {queries: pd.concat(scores), "detector_roc": pd.concat(curves)}
