"""Every detector of Table 3, and its scores on queries that it was not trained on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC, LinearSVC

from answerlens.detection.folds import Learner, Split, held_out, wrong_labels
from answerlens.detection.probe import probe_scores
from answerlens.detection.trees import tree_scores
from answerlens.io.measurements import Measurements
from answerlens.io.vocabulary import Vocabulary
from answerlens.recall.data.pairs import output_tokens
from answerlens.recall.detection.features import features

MOST_FOR_SVC = 10_000  # queries: its time grows with their square
DETECTORS = ("svm", "shortcut", "probe", "answerlens")


@dataclass(frozen=True)
class Observed:
    """All that is known of a model's queries."""

    answers: pd.DataFrame
    curves: Measurements
    vectors: Measurements
    vocabulary: Vocabulary

    def tree_features(self, keys: pd.DataFrame) -> np.ndarray:
        texts = {token: self.vocabulary.continuation([token]) for token in set(keys["token"])}
        return features(
            {name: self.curves.at(name, keys) for name in self.curves.arrays},
            self.vectors.at("unembedding", keys),
            keys["token"].map(texts).tolist(),
            self.answers["prompt"][keys["row"]].tolist(),
        )


def held_out_scores(
    observed: Observed, chosen: pd.DataFrame, protocol: str, folds: Sequence[Split], seed: int
) -> dict[tuple[str, str], np.ndarray]:
    """Every detector's scores, by its kind and features, for the folds' tested queries in turn."""
    wrong, keys = wrong_labels(chosen), output_tokens(chosen, at_object=protocol == "paper")
    scores = {
        (detector, name): held_out(learn, values, wrong, folds)
        for detector, name, learn, values in _detectors(observed, chosen, keys, protocol, seed)
    }
    scores["probe", "state"] = probe_scores(observed.vectors.at("state", keys), wrong, folds)
    return dict(sorted(scores.items(), key=lambda item: DETECTORS.index(item[0][0])))


def _detectors(
    observed: Observed, chosen: pd.DataFrame, keys: pd.DataFrame, protocol: str, seed: int
) -> Iterator[tuple[str, str, Learner, Any]]:
    curves = observed.curves
    whole = curves.layers("logit") % 1 == 0
    lenses = {"logit": curves.at("logit/prob", keys)[:, whole].astype(float)}
    if "tuned" in curves.lenses:
        lenses["tuned"] = curves.at("tuned/prob", keys).astype(float)
        lenses["both"] = np.hstack([lenses["logit"], lenses["tuned"]])
    exact = protocol == "paper" and len(chosen) <= MOST_FOR_SVC
    svm = partial(_linear, SVC(kernel="linear") if exact else LinearSVC(dual=False))
    for name, values in lenses.items():
        yield "svm", name, svm, values

    identity = {"token": keys["token"], "template": chosen["relation"] + chosen["template"]}
    shortcut = partial(_linear, LogisticRegression(max_iter=1000))
    yield "shortcut", "final_probability", shortcut, lenses["logit"][:, -1:]
    for names in (["token"], ["template"], ["token", "template"]):
        one_hot = OneHotEncoder().fit_transform(pd.DataFrame(identity)[names])
        yield "shortcut", "_".join(names), shortcut, one_hot

    yield "answerlens", "curves_token", partial(tree_scores, seed), observed.tree_features(keys)


def _linear(classifier: Any, train: Any, wrong: np.ndarray, test: Any) -> np.ndarray:
    return clone(classifier).fit(train, wrong).decision_function(test)
