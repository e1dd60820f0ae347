"""An answer's similarity to its own group and to the other, under each choice of pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from answerlens.subspaces.measure.cosines import Question

VARIANTS = ("paper", "no_self", "cross_family", "originals")
STRICT = "cross_family"
GROUPS = ("true", "false")
CATEGORIES = ("true_own", "cross", "false_own")
SHUFFLES = 9999


def variants_of(questions: Sequence[Question]) -> tuple[str, ...]:
    """The variants that differ on these questions. Without rewrites the strict three are one."""
    return ("paper", STRICT) if all(q.original.all() for q in questions) else VARIANTS


@dataclass(frozen=True)
class Pairs:
    """The answers of a question that take part in a variant, and which of them are compared."""

    row: np.ndarray  # [n]
    label: np.ndarray  # [n]
    family: np.ndarray  # [n]
    compared: np.ndarray  # [n, n], 1 or 0
    cosine: np.ndarray  # [layers, n, n]

    @classmethod
    def of(cls, question: Question, variant: str) -> Pairs:
        take = question.original | (variant != "originals")
        family = question.family[take]
        if variant == "paper":
            compared = np.ones((len(family), len(family)))
        elif variant == "no_self":
            compared = 1 - np.eye(len(family))
        else:
            compared = (family[:, None] != family).astype(float)
        cosine = question.cosine[:, take][:, :, take]
        return cls(question.row[take], question.label[take], family, compared, cosine)

    def own_and_other(self) -> tuple[np.ndarray, np.ndarray]:
        """Each answer's mean cosine to its own group and to the other: two of [layers, n]."""
        return _own_and_other(self.cosine, self.compared, self.label)

    def categories(self) -> np.ndarray:
        """The mean cosines within and between the groups, [layers, CATEGORIES]."""
        return _categories(self.cosine, self.compared, self.label)

    def shuffled(self, rng: np.random.Generator) -> np.ndarray:
        """Means over layers [SHUFFLES, CATEGORIES], with labels shuffled between families."""
        families, member = np.unique(self.family, return_inverse=True)
        total, true = len(families), len(np.unique(self.family[self.label]))
        if comb(total, true) < SHUFFLES:  # few, so each is computed once and then drawn
            chosen = np.array(list(combinations(range(total), true)))
            draws = rng.integers(len(chosen), size=SHUFFLES)
        else:
            chosen = rng.random((SHUFFLES, total)).argsort(1)[:, :true]
            draws = np.arange(SHUFFLES)
        labels = np.zeros((len(chosen), total), dtype=bool)
        np.put_along_axis(labels, chosen, True, axis=1)
        return _categories(self.cosine.mean(0), self.compared, labels[:, member])[draws]


def _own_and_other(
    cosine: np.ndarray, compared: np.ndarray, label: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Mean cosines to both groups. `cosine` [n, n] or `label` [n] has one more axis in front."""
    weighted = cosine * compared
    to_true, to_false = (
        group @ weighted / (group @ compared) for group in (1.0 * label, 1.0 * ~label)
    )
    return np.where(label, to_true, to_false), np.where(label, to_false, to_true)


def _categories(cosine: np.ndarray, compared: np.ndarray, label: np.ndarray) -> np.ndarray:
    own, other = _own_and_other(cosine, compared, label)
    # Every true answer meets every false one, so `cross` is the same from either side.
    parts = [(own, label), (other, label), (own, ~label)]
    return np.stack([(values * group).sum(-1) / group.sum(-1) for values, group in parts], axis=-1)


def gaps(categories: np.ndarray) -> np.ndarray:
    """From [..., CATEGORIES] to own minus other, for true answers and for false ones: [..., 2]."""
    return categories[..., [0, 2]] - categories[..., [1]]


def similarity_table(questions: Sequence[Question], answers: pd.DataFrame) -> pd.DataFrame:
    """Every answer's similarity at every layer, for each variant."""
    parts = []
    for variant in variants_of(questions):
        pairs = [Pairs.of(question, variant) for question in questions]
        own, other = np.concatenate([np.stack(each.own_and_other()) for each in pairs], axis=-1)
        layers, row = len(own), np.concatenate([each.row for each in pairs])
        about = answers.loc[
            row.repeat(layers), ["passage", "question", "label", "family", "rewrite"]
        ]
        parts.append(
            about.reset_index(names="row").assign(
                variant=variant,
                layer=np.tile(np.arange(1, layers + 1), len(row)),
                own=own.T.ravel(),
                other=other.T.ravel(),
            )
        )
    return pd.concat(parts, ignore_index=True)
