"""The share of correct queries by popularity: the numbers of Figure 9, and their correlation."""

import numpy as np
import pandas as pd

from answerlens.analysis.intervals import mean_interval
from answerlens.errors import TooLittleData


def _shares(answers: pd.DataFrame, popularity: pd.DataFrame) -> pd.DataFrame:
    """Each fact of known popularity, with its `share` of correct queries and its `paper_share`."""
    correct = answers.assign(
        share=answers["outcome"] == "correct", paper_share=answers["paper_outcome"] == "correct"
    )
    by_fact = correct.groupby(["fact", "relation", "subject"])[["share", "paper_share"]]
    facts = by_fact.mean().reset_index().merge(popularity)
    if facts.empty:
        raise TooLittleData("No subject's popularity is known.")
    return facts


def accuracy_by_popularity(
    answers: pd.DataFrame, popularity: pd.DataFrame, seed: int
) -> pd.DataFrame:
    """Figure 9: the share of correct queries in each bin of popularity."""
    rows = []
    for (_, name, source), own in _shares(answers, popularity).groupby(
        ["bin_order", "bin", "source"]
    ):
        share = mean_interval(own["share"], own["subject"], seed)
        numbers = {key: float(value) for key, value in share._asdict().items()}
        rows.append({"source": source, "bin": name, "facts": len(own), **numbers})
    return pd.DataFrame(rows)


def popularity_correlation(
    answers: pd.DataFrame, popularity: pd.DataFrame, seed: int
) -> pd.DataFrame:
    """Spearman's ρ of popularity and accuracy: by the paper's grades, and ours within relations."""
    facts = _shares(answers, popularity)
    if facts[["value", "share"]].nunique().min() < 2:
        raise TooLittleData(
            "All facts are alike in popularity or in their share of correct queries."
        )

    def pearson(means: np.ndarray) -> np.ndarray:
        x, y, xx, yy, xy = means.T
        spread = (xx - x * x) * (yy - y * y)  # rounding alone, in a resample of facts all alike
        return (xy - x * y) / np.sqrt(np.where(spread > 1e-12, spread, np.nan))

    row = {"source": facts["source"].iloc[0], "facts": len(facts)}
    row["no_popularity"] = answers["fact"].nunique() - len(facts)
    for name, share, groups in [
        ("correlation", "paper_share", 0 * facts["share"]),
        ("within_relation", "share", facts["relation"]),
    ]:
        ranks = facts[["value", share]].groupby(groups).rank(pct=True)
        x, y = (ranks - ranks.groupby(groups).transform("mean")).to_numpy().T
        moments = np.column_stack([x, y, x * x, y * y, x * y])
        row |= mean_interval(moments, facts["subject"], seed, pearson).named(name)
    return pd.DataFrame([row])
