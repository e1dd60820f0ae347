"""Which queries a detector is scored on, and how they are split."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, train_test_split

from answerlens.errors import TooLittleData

# For each protocol: what its intervals resample, which but for `paper` no two folds share.
PROTOCOLS = {"paper": "subject", "label_free": "subject", "new_relations": "relation"}
FOLDS = 5
MIN_QUERIES = 10  # of each outcome

Split = tuple[np.ndarray, np.ndarray]


def choose_queries(answers: pd.DataFrame, queries: str, seed: int) -> pd.DataFrame:
    """`all` is every graded query. `known` and `direct` are those of known facts, with as many
    wrong ones as correct ones in each relation."""
    pool = answers[answers["outcome"] != "filtered"]
    if queries == "all":
        return pool
    pool = pool[(pool["known"] == 1) & ((pool["direct"] == 1) | (queries != "direct"))]
    pool = pool.sample(frac=1, random_state=seed)
    wrong = (pool["outcome"] == "wrong").groupby(pool["relation"])
    each = np.minimum(wrong.transform("sum"), wrong.transform("size") - wrong.transform("sum"))
    return pool[pool.groupby(["relation", "outcome"]).cumcount() < each].sort_index()


def splits(chosen: pd.DataFrame, protocol: str, seed: int) -> list[Split]:
    """Positions to train on, and positions to test on."""
    if chosen.empty:
        raise TooLittleData("No fact has both a correct and a wrong query of this kind.")
    wrong = (chosen["outcome"] == "wrong").to_numpy()
    if min(wrong.sum(), (~wrong).sum()) < MIN_QUERIES:
        raise TooLittleData(
            f"A detector needs {MIN_QUERIES} correct and {MIN_QUERIES} wrong queries, and there "
            f"are {(~wrong).sum()} and {wrong.sum()}."
        )
    if protocol == "paper":
        rows = np.arange(len(chosen))
        return [train_test_split(rows, test_size=0.2, random_state=seed, stratify=wrong)]
    groups = chosen[PROTOCOLS[protocol]]
    if groups.nunique() < 2:
        raise TooLittleData(f"All the queries have the same {PROTOCOLS[protocol]}.")
    folds = GroupKFold(min(FOLDS, groups.nunique()), shuffle=True, random_state=seed)
    found = list(folds.split(chosen, groups=groups))
    if any(len(set(wrong[train])) < 2 for train, _ in found):
        raise TooLittleData("A fold has only correct or only wrong queries to learn from.")
    return found
