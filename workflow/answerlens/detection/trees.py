"""Boosted trees, grown by LightGBM and read without it. docs/detector.md explains their settings.

On macOS, LightGBM and torch each bring an OpenMP library, and a process that runs both can crash.
`detect` needs torch, so it walks the trees itself.
"""

import re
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
FIELDS = {
    "split_feature": int,
    "threshold": float,
    "decision_type": int,
    "left_child": int,
    "right_child": int,
    "leaf_value": float,
}
DEFAULT_LEFT, NAN_IS_MISSING = 2, 8  # bits of `decision_type`


def grow_trees(values: np.ndarray, wrong: np.ndarray, seed: int) -> lightgbm.Booster:
    import lightgbm  # only here, so that it never shares a process with torch

    return lightgbm.train(SETTINGS | {"seed": seed}, lightgbm.Dataset(values, wrong), TREES)


def tree_scores(seed: int, train: np.ndarray, wrong: np.ndarray, test: np.ndarray) -> np.ndarray:
    """The log-odds for `test` of trees that are grown on `train`."""
    return np.asarray(grow_trees(train, wrong, seed).predict(test, raw_score=True, num_threads=1))


class Trees:
    """A binary model with numerical splits, as `Booster.model_to_string` writes it."""

    FILE = "trees.txt"

    def __init__(self, text: str) -> None:
        """Raises ValueError if the text is not a whole model."""
        body, end, _ = text.partition("\nend of trees")
        header, *trees = (
            dict(re.findall(r"^(\w+)=(.*)$", part, re.M)) for part in body.split("\nTree=")
        )
        self.text = text
        self._trees = [
            [np.array(tree.get(name, "").split(), dtype) for name, dtype in FIELDS.items()]
            for tree in trees
        ]
        features = int(header.get("max_feature_idx", -1)) + 1
        counted = len(trees) == len(header.get("tree_sizes", "").split())
        if not (end and trees and counted and all(_whole(features, *t) for t in self._trees)):
            raise ValueError("not a whole LightGBM model")

    def log_odds(self, values: np.ndarray) -> np.ndarray:
        """For each row of `values` [n, features]."""
        total = np.zeros(len(values))
        for feature, threshold, decision, left, right, leaves in self._trees:
            node = np.full(len(values), 0 if len(feature) else ~0)  # leaf i is numbered ~i
            while len(rows := np.flatnonzero(node >= 0)):
                at = node[rows]
                value = values[rows, feature[at]]
                goes_left = np.where(np.isnan(value), 0, value) <= threshold[at]
                missing = np.isnan(value) & (decision[at] & NAN_IS_MISSING > 0)
                goes_left[missing] = decision[at[missing]] & DEFAULT_LEFT > 0
                node[rows] = np.where(goes_left, left[at], right[at])
            total += leaves[~node]
        return total


def _whole(features: int, *fields: np.ndarray) -> bool:
    """Whether every walk through a tree ends at one of its leaves."""
    feature, _, _, left, right, leaves = fields
    nodes = np.arange(len(leaves) - 1)
    if not len(leaves) or any(len(field) != len(nodes) for field in fields[:-1]):
        return False
    children = np.stack([left, right])
    onward = np.where(children < 0, ~children < len(leaves), children > nodes)
    return bool(onward.all() and (children < len(nodes)).all() and (feature < features).all())
