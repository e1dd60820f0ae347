"""The three tokens across layers: the numbers of Figures 2, 3, 5, 6 and 8."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from answerlens.analysis.intervals import equal_weights, mean_interval
from answerlens.errors import TooLittleData
from answerlens.io.measurements import Measurements
from answerlens.io.tables import labelled, or_note
from answerlens.io.vocabulary import Vocabulary
from answerlens.recall.analysis.ranks import TOPS, rank_shares, top_ranks
from answerlens.recall.data.pairs import (
    MIN_PAIRS,
    THREE_KINDS,
    comparable,
    large_relations,
    tracked,
)
from answerlens.recall.measure.positions import NO_MODULES
from answerlens.recall.settings import Examples

PAPERS_SUBJECT = "Isaac Barrow"
PAPERS_RELATION = "P36"


def _mean_curve(
    values: np.ndarray, facts: ArrayLike, layers: ArrayLike, seed: int, weights: ArrayLike = 1
) -> pd.DataFrame:
    mean = mean_interval(values, facts, seed, weights=weights)
    return pd.DataFrame({"layer": layers, **mean._asdict()})


def _mean_of_relations(pairs: pd.DataFrame, curves: Measurements, seed: int) -> pd.DataFrame:
    """Each lens's curve of each token. Relations count alike, and intervals are over facts."""
    weights, parts = equal_weights(pairs["relation"]), []
    for lens in curves.lenses:
        for kind in THREE_KINDS:
            values = curves.at(f"{lens}/prob", tracked(pairs, kind))
            curve = _mean_curve(values, pairs["fact"], curves.layers(lens), seed, weights)
            parts.append(labelled(curve, lens=lens, kind=kind))
    table = pd.concat(parts).assign(pairs=len(pairs), relations=pairs["relation"].nunique())
    return table.assign(relative_depth=table["layer"] / table["layer"].max())


def overall_curves(
    pairs: pd.DataFrame, curves: Measurements, queries: str, seed: int
) -> pd.DataFrame:
    """The mean over the large relations, on which models are compared."""
    pairs = comparable(pairs, queries)
    large = pairs[pairs["relation"].isin(large_relations(pairs))]
    if large.empty:
        raise TooLittleData(f"No relation has {MIN_PAIRS} pairs.")
    return labelled(_mean_of_relations(large, curves, seed), queries=queries, relation="all")


def mean_curves(pairs: pd.DataFrame, curves: Measurements, queries: str, seed: int) -> pd.DataFrame:
    """Figure 5: each relation, and first, as `all`, the mean of the large ones if there are two."""
    pairs = comparable(pairs, queries)
    parts = (
        [overall_curves(pairs, curves, queries, seed)] if len(large_relations(pairs)) > 1 else []
    )
    for relation, own in pairs.groupby("relation", sort=False):
        curve = _mean_of_relations(own, curves, seed)
        parts.append(labelled(curve, queries=queries, relation=relation))
    return pd.concat(parts)


def _clearness(pairs: pd.DataFrame, curves: Measurements, suppressed: bool) -> np.ndarray:
    """How well each pair shows its figure's point under every lens. Above 0, it fits at all."""

    def under_each_lens(name: str, kind: str) -> list[np.ndarray]:
        return [curves.at(f"{lens}/{name}", tracked(pairs, kind)) for lens in curves.lenses]

    # Point 0 is the last token's embedding, which has not met the subject and so recalls nothing.
    start = int(suppressed)
    best_ranks = np.array([ranks[:, start:].min(1) for ranks in under_each_lens("rank", "fail")])
    if not suppressed:
        return (best_ranks > max(TOPS)).all(0) * under_each_lens("prob", "suc")[0][:, -1]
    fail_loses, suc_loses = (
        np.array([probs[:, 1:].max(1) - probs[:, -1] for probs in under_each_lens("prob", kind)])
        for kind in ("fail", "suc")
    )
    return (best_ranks == 1).any(0) * (fail_loses - 2 * suc_loses).min(0)


def example_pair(
    pairs: pd.DataFrame,
    answers: pd.DataFrame,
    curves: Measurements,
    vocabulary: Vocabulary,
    suppressed: bool,
    wanted: str | None,
) -> pd.DataFrame:
    """Figures 2 and 3, of the `wanted` subject or else the clearest pair. A Fail. token never
    surfaces if no lens has it in the top 5. It is suppressed if a lens ranks it first, and under
    every lens it then loses over twice the probability that the Suc. token loses from its peak."""
    pairs = comparable(pairs)
    subject = answers["subject"].to_numpy()[pairs["wrong_row"]]
    clearness = _clearness(pairs, curves, suppressed)
    allowed = subject == wanted if wanted else clearness > 0
    if not allowed.any():
        lacking = (
            "comes first and then loses far more than the Suc. token"
            if suppressed
            else "stays out of the top 5"
        )
        raise TooLittleData(
            f"This model has no pair with the subject {wanted}."
            if wanted
            else f"No pair's Fail. token {lacking} under every lens."
        )
    pair = pairs.iloc[[np.lexsort([clearness, subject == PAPERS_SUBJECT, allowed])[-1]]]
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
    """Figure 6: what each module adds to a logit. The paper's is the `uncentred` mean."""
    pairs, parts = comparable(pairs), []
    if not modules.has_modules:
        raise TooLittleData(NO_MODULES)
    for kind in THREE_KINDS:
        for module in ("attention", "mlp"):
            keys = tracked(pairs, kind)
            added = modules.at(f"{module}_centred", keys)
            curve = _mean_curve(added, pairs["fact"], np.arange(added.shape[1]) + 1, seed)
            curve["uncentred"] = modules.at(module, keys).mean(0)
            parts.append(labelled(curve, kind=kind, module=module, pairs=len(pairs)))
    return pd.concat(parts)


def curve_tables(
    answers: pd.DataFrame,
    pairs: pd.DataFrame,
    paper_pairs: pd.DataFrame,
    curves: Measurements,
    vocabulary: Vocabulary,
    examples: Examples,
    seed: int,
) -> dict[str, pd.DataFrame]:
    """One model's tables of curves and ranks, by their file names."""
    example = (example_pair, pairs, answers, curves, vocabulary)
    tables = {
        "table2_ranks": pd.concat(
            labelled(or_note(top_ranks, own, curves, queries, seed), queries=queries)
            for queries, own in {"known": pairs, "direct": pairs, "paper": paper_pairs}.items()
        ),
        "fig2_never_surfaces": or_note(*example, False, examples.never_surfaces),
        "fig3_suppressed": or_note(*example, True, examples.suppressed),
        "fig4_ranks": or_note(rank_shares, pairs, curves),
        "fig5_mean_curves": or_note(mean_curves, pairs, curves, "known", seed),
        "fig5_mean_curves_direct": or_note(mean_curves, pairs, curves, "direct", seed),
        "fig8_mixing": or_note(mixed_curves, pairs, curves),
        "mean_curves": or_note(overall_curves, pairs, curves, "known", seed),
    }
    names = dict(zip(answers["relation"], answers["relation_name"], strict=True))
    return {
        name: table.assign(relation_name=table["relation"].map(names).fillna(""))
        if "relation" in table
        else table
        for name, table in tables.items()
    }
