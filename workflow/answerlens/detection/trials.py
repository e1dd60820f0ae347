"""Detectors' held-out scores side by side: accuracy, AUROC, paired leads and ROC curves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, roc_curve

from answerlens.analysis.intervals import auroc_interval, mean_interval
from answerlens.detection.folds import Split
from answerlens.io.tables import labelled

COLUMNS = ["detector", "features", "accuracy", "auroc"]
Name = tuple[str, str]  # a detector's kind, and its features


@dataclass(frozen=True)
class Trial:
    """Every detector's held-out scores on the same folds."""

    unit: str  # the column whose values the intervals resample
    chosen: pd.DataFrame  # graded answers
    tested: pd.DataFrame  # those that have scores, in their order, with their `fold`
    scores: dict[Name, np.ndarray]

    @classmethod
    def of(cls, unit: str, chosen: pd.DataFrame, folds: Sequence[Split], scores: dict) -> Trial:
        tested = pd.concat(chosen.iloc[test].assign(fold=at) for at, (_, test) in enumerate(folds))
        return cls(unit, chosen, tested, scores)

    @property
    def wrong(self) -> np.ndarray:
        return (self.tested["outcome"] == "wrong").to_numpy()

    def hits(self, name: Name) -> np.ndarray:
        return 1.0 * ((self.scores[name] > 0) == self.wrong)

    def best(self, detector: str, besides: Name) -> Name | None:
        """The most accurate other detector of a kind."""
        names = [name for name in self.scores if name[0] == detector and name != besides]
        return max(names, key=lambda name: self.hits(name).mean(), default=None)


def score_rows(trial: Trial, baselines: Sequence[str], seed: int) -> pd.DataFrame:
    """A row for each detector. `over_KIND` is its paired lead in accuracy over a baseline."""
    clusters, rows = trial.tested[trial.unit], []
    for name, scores in trial.scores.items():
        row: dict[str, object] = {"detector": name[0], "features": name[1]}
        row |= mean_interval(trial.hits(name), clusters, seed).named("accuracy")
        row |= auroc_interval(scores, trial.wrong, clusters, seed).named("auroc")
        for kind in baselines:
            if other := trial.best(kind, besides=name):
                lead = mean_interval(trial.hits(name) - trial.hits(other), clusters, seed)
                row |= lead.named(f"over_{kind}")
        rows.append(row)
    table = pd.DataFrame(rows)
    return table[list(dict.fromkeys([*COLUMNS, *table.columns]))].assign(
        wrong_share=trial.wrong.mean(), chosen=len(trial.chosen), tested=len(trial.tested)
    )


def roc_rows(trial: Trial) -> pd.DataFrame:
    """The ROC curve of each kind's detector with the largest area, which need not be its best."""
    areas = {name: roc_auc_score(trial.wrong, scores) for name, scores in trial.scores.items()}
    grid, parts = np.linspace(0, 1, 101), []
    for kind in dict.fromkeys(kind for kind, _ in areas):
        name = max((name for name in areas if name[0] == kind), key=areas.__getitem__)
        false, true, _ = roc_curve(trial.wrong, trial.scores[name])
        curve = pd.DataFrame({"false_alarms": grid, "caught": np.interp(grid, false, true)})
        parts.append(labelled(curve, detector=kind, features=name[1]).assign(auroc=areas[name]))
    return pd.concat(parts)
