"""One model's tables of curves, by their file names."""

import pandas as pd

from answerlens.io.measurements import Measurements
from answerlens.io.tables import labelled, or_note
from answerlens.io.vocabulary import Vocabulary
from answerlens.recall.analysis import curves as analyses
from answerlens.recall.analysis.ranks import rank_shares, top_ranks
from answerlens.recall.settings import Examples


def curve_tables(
    answers: pd.DataFrame,
    pairs: pd.DataFrame,
    paper_pairs: pd.DataFrame,
    curves: Measurements,
    vocabulary: Vocabulary,
    examples: Examples,
    seed: int,
) -> dict[str, pd.DataFrame]:
    example = (analyses.example_pair, pairs, answers, curves, vocabulary)
    tables = {
        "table2_ranks": pd.concat(
            labelled(or_note(top_ranks, own, curves, queries, seed), queries=queries)
            for queries, own in {"known": pairs, "direct": pairs, "paper": paper_pairs}.items()
        ),
        "fig2_never_surfaces": or_note(*example, False, examples.never_surfaces),
        "fig3_suppressed": or_note(*example, True, examples.suppressed),
        "fig4_ranks": or_note(rank_shares, pairs, curves),
        "fig5_mean_curves": or_note(analyses.mean_curves, pairs, curves, "known", seed),
        "fig5_mean_curves_direct": or_note(analyses.mean_curves, pairs, curves, "direct", seed),
        "fig8_mixing": or_note(analyses.mixed_curves, pairs, curves),
        "mean_curves": or_note(analyses.overall_curves, pairs, curves, "known", seed),
    }
    names = dict(zip(answers["relation"], answers["relation_name"], strict=True))
    return {
        name: table.assign(relation_name=table["relation"].map(names).fillna(""))
        if "relation" in table
        else table
        for name, table in tables.items()
    }
