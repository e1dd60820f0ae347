"""Our detector: boosted trees on what exists at run time. It sees no right answer, relation or
template. docs/detector.md says how its features and settings were chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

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


def features(
    curves: Mapping[str, np.ndarray],
    unembedding: np.ndarray,
    token_texts: Sequence[str],
    prompts: Sequence[str],
) -> np.ndarray:
    """[tokens, features], from the generated tokens' curves, as `read_curves` names them."""
    columns: list[np.ndarray] = []
    for name, values in sorted(curves.items()):
        measure = name.partition("/")[2]
        scaled = values if measure == "entropy" else np.log(np.maximum(values, 1e-30))
        columns += [scaled, np.diff(scaled)] if measure in ("prob", "rank") else [scaled]
    spelling = [
        (
            word[:1].isupper(),
            word.isalpha(),
            len(word),
            word != text,
            word.lower() in prompt.lower(),
        )
        for text, prompt in zip(token_texts, prompts, strict=True)
        for word in [text.strip()]
    ]
    return np.hstack([*columns, unembedding, spelling], dtype=np.float32)


def grow_trees(values: np.ndarray, wrong: np.ndarray, seed: int) -> lightgbm.Booster:
    import lightgbm  # only here, so that it never shares a process with torch: see trees.py

    return lightgbm.train(SETTINGS | {"seed": seed}, lightgbm.Dataset(values, wrong), TREES)


def log_odds(trees: lightgbm.Booster, values: np.ndarray) -> np.ndarray:
    return np.asarray(trees.predict(values, raw_score=True, num_threads=1))


@dataclass(frozen=True)
class Calibration:
    """Platt's: from the trees' log-odds to the probability that is observed."""

    slope: float
    intercept: float

    @classmethod
    def fit(cls, held_out_scores: np.ndarray, wrong: np.ndarray) -> Calibration:
        from sklearn.linear_model import LogisticRegression

        line = LogisticRegression().fit(held_out_scores[:, None], wrong)
        return cls(line.coef_.item(), line.intercept_.item())

    def probability(self, scores: np.ndarray) -> np.ndarray:
        return expit(self.slope * scores + self.intercept)
