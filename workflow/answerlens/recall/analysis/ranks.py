"""How often a token is among the first few: Table 2, and the numbers of Figure 4."""

import numpy as np
import pandas as pd

from answerlens.analysis.intervals import equal_weights, mean_interval, ratio
from answerlens.errors import TooLittleData
from answerlens.io.measurements import Measurements
from answerlens.io.tables import labelled
from answerlens.recall.data.pairs import (
    KINDS,
    MIN_PAIRS,
    THREE_KINDS,
    comparable,
    large_relations,
    tracked,
)

TOPS = (1, 5)


def _rank_shares(pairs: pd.DataFrame, curves: Measurements, kind: str, top: int) -> pd.DataFrame:
    """The share of a kind's tokens that are in the top, [relations, points]."""
    keys = tracked(pairs, kind)
    within = pd.DataFrame(curves.at("logit/rank", keys) <= top, keys.index)
    return within.groupby(pairs["relation"], sort=False).mean()


def rank_shares(pairs: pd.DataFrame, curves: Measurements) -> pd.DataFrame:
    """Figure 4: the share of each kind's tokens in the top 1 and 5, by relation and layer."""
    pairs = comparable(pairs)
    table = pd.concat(
        labelled(
            shares.melt(var_name="point", value_name="share", ignore_index=False),
            kind=kind,
            top=top,
        )
        for kind in THREE_KINDS
        for top in TOPS
        for shares in [_rank_shares(pairs, curves, kind, top)]
    ).reset_index()
    sizes = pairs["relation"].value_counts()
    return table.assign(
        layer=curves.layers("logit")[table["point"].astype(int)], pairs=table["relation"].map(sizes)
    )


def _at_best_point(pairs: pd.DataFrame, curves: Measurements, kind: str, top: int) -> np.ndarray:
    """Whether each pair's token is in the top at its relation's best point before the last."""
    best = _rank_shares(pairs, curves, kind, top).iloc[:, :-1].idxmax(axis=1)
    ranks = curves.at("logit/rank", tracked(pairs, kind))
    return ranks[np.arange(len(pairs)), pairs["relation"].map(best)] <= top


def top_ranks(every: pd.DataFrame, curves: Measurements, queries: str, seed: int) -> pd.DataFrame:
    """Table 2: each relation's largest share before the last point, averaged over relations.
    Intervals are over facts, and `top1_ratio` is a kind's share over the Suc. token's."""
    pairs = comparable(every, queries)
    large = large_relations(pairs)
    if not large:
        raise TooLittleData(f"No relation has {MIN_PAIRS} pairs; there are {len(pairs)} in all.")
    omitted = " ".join(name for name in every["relation"].unique() if name not in large)
    pairs = pairs[pairs["relation"].isin(large)]
    rows, suc = [], pd.Series(_at_best_point(pairs, curves, "suc", 1), pairs.index)
    for kind in KINDS:
        counted = pairs.loc[tracked(pairs, kind).index]
        row: dict[str, object] = {"kind": kind}
        if len(counted):
            facts, weights = counted["fact"], equal_weights(counted["relation"])
            within = {top: _at_best_point(counted, curves, kind, top) for top in TOPS}
            for top, values in within.items():
                row |= mean_interval(values, facts, seed, weights=weights).named(f"top{top}")
            both = np.column_stack([within[1], suc[counted.index]])
            row |= mean_interval(both, facts, seed, ratio, weights).named("top1_ratio")
        counts = {f"{unit}s": counted[unit].nunique() for unit in ("fact", "relation")}
        rows.append({**row, "pairs": len(counted), **counts})
    same_token = every["same_token"][(every["direct"] == 1) | (queries != "direct")].sum()
    return pd.DataFrame(rows).assign(same_token=same_token, omitted=omitted)
