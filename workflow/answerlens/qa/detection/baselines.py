"""The detectors that ours is compared with. A higher score means "wrong"."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

from answerlens.detection.folds import Split, held_out
from answerlens.detection.linear import Linear
from answerlens.detection.probe import probe_scores
from answerlens.grading.spelling import plain_words
from answerlens.qa.detection.inputs import lens_signals, plain_view
from answerlens.qa.detection.stacking import PENALTY, PROBE_PENALTY
from answerlens.qa.measure.stored import Arrays

# Those that need no training are columns of the answers.
UNTRAINED = {
    "uncertainty": [
        "sequence_probability",
        "perplexity",
        "lowest_probability",
        "mean_entropy",
        "highest_entropy",
        "p_true",
    ],
    "sampled": ["agreement", "semantic_entropy"],
}
PROBES = {("probe", "last_token_probe"): "end", ("shortcut", "question_probe"): "question"}


def baseline_scores(
    answers: pd.DataFrame, arrays: Arrays, wrong: np.ndarray, folds: Sequence[Split]
) -> Iterator[tuple[tuple[str, str], np.ndarray]]:
    """Each baseline's kind and name, and its scores for the folds' tested rows in turn."""
    tested = np.concatenate([test for _, test in folds])
    for kind, names in UNTRAINED.items():
        for name in filter(answers.__contains__, names):
            yield (kind, name), answers[name].to_numpy()[tested]
    yield ("lens", "span_curves"), held_out(_logistic, lens_signals(arrays), wrong, folds)
    for name, view in PROBES.items():
        yield name, probe_scores(plain_view(arrays, view), wrong, folds, PROBE_PENALTY)
    questions, lengths = answers["question"].to_numpy(object), answers["generation"].str.len()
    yield ("shortcut", "question_words"), held_out(_words, questions, wrong, folds)
    yield (
        ("shortcut", "answer_length"),
        held_out(_logistic, lengths.to_numpy()[:, None], wrong, folds),
    )


def _logistic(train: np.ndarray, wrong: np.ndarray, test: np.ndarray) -> np.ndarray:
    return Linear.logistic(train, wrong, PENALTY).log_odds(test)


def _words(train: np.ndarray, wrong: np.ndarray, test: np.ndarray) -> np.ndarray:
    classifier = make_pipeline(TfidfVectorizer(analyzer=plain_words), RidgeClassifier(3))
    return classifier.fit(train, wrong).decision_function(test)
