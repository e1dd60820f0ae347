"""Folds of graded answers, and a detector's scores on the rows that it was not trained on."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from answerlens.errors import TooLittleData

FOLDS = 5
MIN_QUERIES = 10  # of each outcome

Split = tuple[np.ndarray, np.ndarray]  # positions to train on, and positions to test on
# From features and labels to train on, and features to test on, to scores: above 0 is "wrong".
Learner = Callable[[Any, np.ndarray, Any], np.ndarray]


def wrong_labels(answers: pd.DataFrame) -> np.ndarray:
    """Whether each row's `outcome` is wrong. Raises TooLittleData if either kind is too rare."""
    wrong = (answers["outcome"] == "wrong").to_numpy()
    if min(wrong.sum(), (~wrong).sum()) < MIN_QUERIES:
        raise TooLittleData(
            f"There are {(~wrong).sum()} correct and {wrong.sum()} wrong answers, and nothing is "
            f"measured with under {MIN_QUERIES} of each."
        )
    return wrong


def grouped_folds(answers: pd.DataFrame, unit: str, seed: int, even: bool = False) -> list[Split]:
    """Folds in which the rows with one value in the column `unit` stay together. `even` ones each
    have the same share of wrong answers, as far as that can be."""
    from sklearn.model_selection import GroupKFold, StratifiedGroupKFold  # slow, for `detect`

    wrong, groups = wrong_labels(answers), answers[unit]
    if groups.nunique() < 2:
        raise TooLittleData(f"All the answers have the same {unit}.")
    kind = StratifiedGroupKFold if even else GroupKFold
    folds = kind(min(FOLDS, groups.nunique()), shuffle=True, random_state=seed)
    found = [split for split in folds.split(answers, wrong, groups) if len(split[1])]
    if any(len(set(wrong[train])) < 2 for train, _ in found):
        raise TooLittleData("A fold has only correct or only wrong answers to learn from.")
    return found


def held_out(learn: Learner, values: Any, wrong: np.ndarray, folds: Sequence[Split]) -> np.ndarray:
    """The scores of each fold's tested rows in turn."""
    # One thread for each fold: the libraries' own gain little, and crawl on a busy machine.
    with ThreadPoolExecutor(int(os.environ.get("OMP_NUM_THREADS", 1))) as pool:
        scores = pool.map(lambda f: learn(values[f[0]], wrong[f[0]], values[f[1]]), folds)
        return np.concatenate(list(scores))
