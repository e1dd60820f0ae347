"""What a probe is trained on, and what it is then tested on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from answerlens.detection.folds import FOLDS, MIN_QUERIES
from answerlens.errors import TooLittleData

TOPIC_FOLDS = 8  # with more topics, several are held out together


@dataclass(frozen=True)
class Protocol:
    unit: str  # the column whose values the intervals resample
    fold: np.ndarray  # [rows]
    tested_folds: list[int]  # each is scored by a probe that is trained on all other folds

    @property
    def tested(self) -> np.ndarray:
        """Whether each row gets a score."""
        return np.isin(self.fold, self.tested_folds)


def protocol_names(items: pd.DataFrame) -> list[str]:
    """For `answers.tsv` or `statements.tsv`."""
    if "topic" not in items:
        return ["held_out"]
    return ["held_out", "new_topics"] + ["negated"] * bool(items["negated"].any())


def protocol(name: str, items: pd.DataFrame, seed: int) -> Protocol:
    """Raises TooLittleData if the items cannot be split that way."""
    truth = items["label"].to_numpy() == 1
    unit = "topic" if name == "new_topics" else "item" if "item" in items else "passage"
    codes, units = pd.factorize(items[unit])
    if len(units) < 2:
        raise TooLittleData(f"A probe needs two {unit}s, so that one can be held out.")
    count = min(len(units), TOPIC_FOLDS if unit == "topic" else FOLDS)
    fold = np.random.default_rng(seed).permutation(len(units))[codes] % count
    found = Protocol(unit, fold, list(range(count)))
    if name == "negated":
        found = Protocol(unit, np.where(items["negated"], count, fold), [count])
    true, false = (own[found.tested].sum() for own in (truth, ~truth))
    if min(true, false) < MIN_QUERIES:
        raise TooLittleData(
            f"A probe needs {MIN_QUERIES} true and {MIN_QUERIES} false texts to be tested on, and "
            f"there are {true} and {false}."
        )
    if any(len(set(truth[found.fold != each])) < 2 for each in found.tested_folds):
        raise TooLittleData("What is not held out lacks true or false texts to learn from.")
    return found


def shuffled_labels(items: pd.DataFrame, seed: int) -> np.ndarray:
    return np.random.default_rng([seed, 1]).permutation(items["label"].to_numpy() == 1)
