"""The three tokens across layers: the numbers of Figures 2, 3, 5, 6 and 8."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from answerlens.errors import TooLittleData
from answerlens.intervals import mean_interval
from answerlens.recall.measurements import Measurements
from answerlens.recall.pairs import MIN_PAIRS, THREE_KINDS, comparable, large_relations, tracked
from answerlens.recall.ranks import TOPS
from answerlens.tables import labelled
from answerlens.vocabulary import Vocabulary

PAPERS_SUBJECT = "Isaac Barrow"
PAPERS_RELATION = "P36"


def _mean_curve(
    values: np.ndarray, clusters: ArrayLike, layers: ArrayLike, seed: int
) -> pd.DataFrame:
    return pd.DataFrame({"layer": layers, **mean_interval(values, clusters, seed)._asdict()})


def mean_curves(pairs: pd.DataFrame, curves: Measurements, queries: str, seed: int) -> pd.DataFrame:
    """Figure 5. The relation `all` is the mean over the large ones, with an interval over them."""
    pairs = comparable(pairs, queries)
    large = pairs[pairs["relation"].isin(large_relations(pairs))]

    def parts(lens: str, kind: str) -> Iterator[pd.DataFrame]:
        layers = curves.layers(lens)
        if len(large):
            values = pd.DataFrame(curves.at(f"{lens}/prob", tracked(large, kind)), large.index)
            means = values.groupby(large["relation"]).mean()
            curve = _mean_curve(means.to_numpy(), means.index, layers, seed)
            yield labelled(curve, relation="all", pairs=len(large))
        for relation, own in pairs.groupby("relation", sort=False):
            values = curves.at(f"{lens}/prob", tracked(own, kind))
            curve = _mean_curve(values, own["fact"], layers, seed)
            yield labelled(curve, relation=relation, pairs=len(own))

    table = pd.concat(
        labelled(part, queries=queries, lens=lens, kind=kind)
        for lens in curves.lenses
        for kind in THREE_KINDS
        for part in parts(lens, kind)
    )
    return table.assign(relative_depth=table["layer"] / table["layer"].max())


def overall_curves(by_relation: pd.DataFrame) -> pd.DataFrame:
    """The part of Figure 5 on which models are compared."""
    if "note" in by_relation or "all" not in by_relation["relation"].array:
        raise TooLittleData(f"No relation has {MIN_PAIRS} pairs.")
    return by_relation[by_relation["relation"] == "all"]


def example_pair(
    pairs: pd.DataFrame,
    answers: pd.DataFrame,
    curves: Measurements,
    vocabulary: Vocabulary,
    surfaces: bool,
    wanted: str | None,
) -> pd.DataFrame:
    """Figures 2 and 3. Under the logit lens a Fail. token surfaces if it is ever first, and never
    does if it is never in the top 5. The clearest case has the highest Fail. peak, or for one that
    never surfaces the most probable Suc. token."""
    pairs = comparable(pairs)
    fail, suc = tracked(pairs, "fail"), tracked(pairs, "suc")
    best_rank = curves.at("logit/rank", fail)[:, :-1].min(1)
    subject = answers["subject"].to_numpy()[pairs["wrong_row"]]
    peak, final = curves.at("logit/prob", fail).max(1), curves.at("logit/prob", suc)[:, -1]
    fits = best_rank == 1 if surfaces else best_rank > max(TOPS)
    allowed = subject == wanted if wanted else fits
    if not allowed.any():
        raise TooLittleData(
            f"This model has no pair with the subject {wanted}."
            if wanted
            else f"No pair's Fail. token {'surfaces' if surfaces else 'stays out of the top 5'}."
        )
    order = np.lexsort([peak if surfaces else final, subject == PAPERS_SUBJECT, fits, allowed])
    pair = pairs.iloc[[order[-1]]]
    parts = []
    for kind in THREE_KINDS:
        key = tracked(pair, kind)
        query = answers.loc[key["row"].item()]
        about = {name: query[name] for name in ("subject", "prompt", "generation")}
        about["token_text"] = vocabulary.continuation([key["token"].item()])
        for lens in curves.lenses:
            curve = {name: curves.at(f"{lens}/{name}", key)[0] for name in ("prob", "rank")}
            part = pd.DataFrame({"layer": curves.layers(lens), **curve})
            parts.append(labelled(part, lens=lens, kind=kind, **about))
    return pd.concat(parts)


def mixed_curves(pairs: pd.DataFrame, curves: Measurements) -> pd.DataFrame:
    """Figure 8: the output token's mean curve where a share of the queries is correct."""
    pairs = comparable(pairs)
    large = large_relations(pairs)
    relation = PAPERS_RELATION if PAPERS_RELATION in large else pairs["relation"].mode().iloc[0]
    pairs, lens = pairs[pairs["relation"] == relation], curves.lenses[-1]
    right, wrong = (
        curves.at(f"{lens}/prob", tracked(pairs, kind)).mean(0) for kind in ("suc", "hal")
    )
    table = pd.concat(
        pd.DataFrame(
            {
                "share": share,
                "layer": curves.layers(lens),
                "mean": share * right + (1 - share) * wrong,
            }
        )
        for share in np.linspace(0, 1, 6)
    )
    return labelled(table, relation=relation, pairs=len(pairs), lens=lens)


def mean_contributions(pairs: pd.DataFrame, modules: Measurements, seed: int) -> pd.DataFrame:
    """Figure 6. `uncentred` is the paper's, with what a module adds to all tokens alike."""
    pairs, parts = comparable(pairs), []
    for kind in THREE_KINDS:
        for module in ("attention", "mlp"):
            keys = tracked(pairs, kind)
            added = modules.at(f"{module}_centred", keys)
            curve = _mean_curve(added, pairs["fact"], np.arange(added.shape[1]) + 1, seed)
            curve["uncentred"] = modules.at(module, keys).mean(0)
            parts.append(labelled(curve, kind=kind, module=module, pairs=len(pairs)))
    return pd.concat(parts)
