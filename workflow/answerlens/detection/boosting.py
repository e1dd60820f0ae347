"""Training boosted trees. docs/detector.md says how their settings were chosen."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import lightgbm

TREES = 400
SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.05,
    "num_leaves": 15,
    "extra_trees": True,
    "feature_fraction": 0.1,
    "lambda_l2": 5,
    "max_bin": 31,
    "bin_construct_sample_cnt": 12_000,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


def grow_trees(values: np.ndarray, wrong: np.ndarray, seed: int) -> lightgbm.Booster:
    import lightgbm  # only here, so that it never shares a process with torch: see trees.py

    return lightgbm.train(SETTINGS | {"seed": seed}, lightgbm.Dataset(values, wrong), TREES)


def tree_scores(seed: int, train: np.ndarray, wrong: np.ndarray, test: np.ndarray) -> np.ndarray:
    """The log-odds for `test` of trees that are grown on `train`."""
    return np.asarray(grow_trees(train, wrong, seed).predict(test, raw_score=True, num_threads=1))
