"""Are answers nearer to their own group? Tables 5 and 6, and the numbers of Figure 6."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from answerlens.analysis.intervals import ALPHA, mean_interval
from answerlens.errors import TooLittleData
from answerlens.io.tables import labelled, or_note
from answerlens.subspaces.analysis.similarity import (
    CATEGORIES,
    GROUPS,
    SHUFFLES,
    Pairs,
    gaps,
    variants_of,
)
from answerlens.subspaces.measure.cosines import Question


@dataclass(frozen=True)
class Means:
    """One variant's similarities, averaged over answers and layers."""

    variant: str
    passages: list[str]
    questions: list[str]
    observed: np.ndarray  # [questions, CATEGORIES]
    one_shuffle: np.ndarray  # [questions, CATEGORIES]
    shuffled: np.ndarray  # [questions, CATEGORIES], the mean of all shuffles
    null: np.ndarray  # [SHUFFLES, CATEGORIES], averaged over questions too

    @classmethod
    def of(cls, questions: Sequence[Question], variant: str, seed: int) -> Means:
        rng = np.random.default_rng(seed)
        rows, null = [], np.zeros((SHUFFLES, len(CATEGORIES)))
        for question in questions:
            pairs = Pairs.of(question, variant)
            shuffled = pairs.shuffled(rng)
            rows.append([pairs.categories().mean(0), shuffled[0].copy(), shuffled.mean(0)])
            null += shuffled / len(questions)
        passages, ids = [q.passage for q in questions], [q.id for q in questions]
        observed, one_shuffle, all_shuffles = np.swapaxes(rows, 0, 1)
        return cls(variant, passages, ids, observed, one_shuffle, all_shuffles, null)


def similarity_means(variants: Sequence[Means], too_long: int) -> pd.DataFrame:
    """Table 5, with each value beside its mean under shuffled labels."""
    return pd.DataFrame(
        {
            "variant": means.variant,
            **dict(zip(CATEGORIES, means.observed.mean(0), strict=True)),
            **{f"shuffled_{name}": means.null[:, i].mean() for i, name in enumerate(CATEGORIES)},
            "questions": len(means.questions),
            "too_long": too_long,
        }
        for means in variants
    )


def hypothesis_tests(variants: Sequence[Means], seed: int) -> pd.DataFrame:
    """Table 6: the paper's unpaired test, then the paired ones."""
    if (count := len(variants[0].questions)) < 3:
        raise TooLittleData(f"The tests need at least 3 questions, and the data has {count}.")
    rows = []
    for means in variants:
        paired, null = gaps(means.observed), gaps(means.null)
        gap = mean_interval(paired, means.passages, seed)
        # A shuffle that equals the real labels must count, whatever the rounding.
        as_large = (null >= gap.mean - 1e-12).sum(0)
        for i, group in enumerate(GROUPS):
            rows.append(
                {
                    "variant": means.variant,
                    "group": group,
                    **_paper_test(means.observed[:, 2 * i], means.observed[:, 1]),
                    "gap": gap.mean[i],
                    "gap_low": gap.low[i],
                    "gap_high": gap.high[i],
                    "effect_size": gap.mean[i] / paired[:, i].std(ddof=1),
                    "permutation_p": (1 + as_large[i]) / (1 + len(null)),
                    "shuffled_gap": null[:, i].mean(),
                    "shuffled_p": _paper_test(*means.one_shuffle[:, [2 * i, 1]].T)["p"],
                    "questions": count,
                }
            )
    return pd.DataFrame(rows)


def _paper_test(own: np.ndarray, cross: np.ndarray) -> dict[str, float | str]:
    levene = stats.levene(own, cross).pvalue
    equal = bool(levene >= ALPHA)
    result = stats.ttest_ind(own, cross, equal_var=equal)
    return {
        "normality_own_p": stats.shapiro(own).pvalue,
        "normality_cross_p": stats.shapiro(cross).pvalue,
        "levene_p": levene,
        "test": "student" if equal else "welch",
        "t": result.statistic,
        "p": result.pvalue,
    }


def distributions(variants: Sequence[Means]) -> pd.DataFrame:
    """Figure 6: each question's means, with real labels and over all shuffles, as in Table 5."""
    return pd.concat(
        labelled(
            pd.DataFrame(values, columns=CATEGORIES),
            variant=means.variant,
            labels=labels,
            shuffles=SHUFFLES * (labels == "shuffled"),
            question=means.questions,
        )
        for means in variants
        for labels, values in [("real", means.observed), ("shuffled", means.shuffled)]
    )


def hypothesis_tables(
    questions: Sequence[Question], answers: pd.DataFrame, seed: int
) -> dict[str, pd.DataFrame]:
    """Tables 5 and 6 and the numbers of Figure 6, by their file names."""
    means = [Means.of(questions, variant, seed) for variant in variants_of(questions)]
    too_long = answers["question"].nunique() - len(questions)
    return {
        "table5_similarity": similarity_means(means, too_long),
        "table6_tests": or_note(hypothesis_tests, means, seed),
        "fig6_distributions": distributions(means),
    }
