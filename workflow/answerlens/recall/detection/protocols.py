"""Which queries a detector is scored on, and how they are split."""

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from answerlens.detection.folds import Split, grouped_folds, wrong_labels
from answerlens.errors import TooLittleData

# For each protocol: what its intervals resample, which but for `paper` no two folds share.
PROTOCOLS = {"paper": "subject", "label_free": "subject", "new_relations": "relation"}


def choose_queries(answers: pd.DataFrame, queries: str, seed: int) -> pd.DataFrame:
    """The rows of a set of queries. `all` is every graded one. `known` and `direct` are those of
    known facts, with as many wrong ones as correct ones in each relation."""
    pool = answers[answers["outcome"] != "filtered"]
    if queries == "all":
        return pool
    pool = pool[(pool["known"] == 1) & ((pool["direct"] == 1) | (queries != "direct"))]
    pool = pool.sample(frac=1, random_state=seed)
    wrong = (pool["outcome"] == "wrong").groupby(pool["relation"])
    each = np.minimum(wrong.transform("sum"), wrong.transform("size") - wrong.transform("sum"))
    return pool[pool.groupby(["relation", "outcome"]).cumcount() < each].sort_index()


def splits(chosen: pd.DataFrame, protocol: str, seed: int) -> list[Split]:
    """A protocol's folds: the paper's one split, or folds that share no subject or relation."""
    if chosen.empty:
        raise TooLittleData("No fact has both a correct and a wrong query of this kind.")
    if protocol != "paper":
        return grouped_folds(chosen, PROTOCOLS[protocol], seed)
    rows, wrong = np.arange(len(chosen)), wrong_labels(chosen)
    return [train_test_split(rows, test_size=0.2, random_state=seed, stratify=wrong)]
