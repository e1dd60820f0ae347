"""One number for each of the paper's observations on curves, modules and ablation.

The paper reads these off its figures. A verdict needs a number with an interval.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from answerlens.analysis.intervals import mean_interval, ratio
from answerlens.errors import TooLittleData
from answerlens.io.measurements import KEY, Measurements
from answerlens.io.tables import labelled, or_note
from answerlens.recall.data.pairs import comparable, tracked
from answerlens.recall.measure.positions import NO_MODULES


class Contrast(NamedTuple):
    values: list[np.ndarray]  # each with a number for each pair
    of_means: Callable[[np.ndarray], np.ndarray] = lambda means: means[:, 0]
    lens: str = ""


def contrast_table(
    pairs: pd.DataFrame,
    paper_pairs: pd.DataFrame,
    sampled: pd.DataFrame,
    curves: Measurements,
    modules: Measurements,
    effects: pd.DataFrame,
    seed: int,
) -> pd.DataFrame:
    """The rows of `contrasts.tsv`. `sampled` are the pairs that have `effects`."""
    parts = [
        labelled(or_note(pair_contrasts, own, queries, curves, modules, seed), queries=queries)
        for queries, own in {"known": pairs, "direct": pairs, "paper": paper_pairs}.items()
    ]
    ablation = or_note(subject_contrasts, sampled, curves, effects, seed)
    return pd.concat([*parts, labelled(ablation, queries="known")])


def pair_contrasts(
    pairs: pd.DataFrame, queries: str, curves: Measurements, modules: Measurements, seed: int
) -> pd.DataFrame:
    """The contrasts of curves and modules. A ratio's `_other_lens` is not the paper's lens."""
    pairs = comparable(pairs, queries)

    def surfaces(kind: str, lens: str) -> np.ndarray:
        return curves.at(f"{lens}/rank", tracked(pairs, kind))[:, :-1].min(1) == 1

    def late_mlp(kind: str) -> np.ndarray:
        added = modules.at("mlp_centred", tracked(pairs, kind))
        return added[:, added.shape[1] * 3 // 4 :].sum(1)

    def rise(kind: str, lens: str) -> np.ndarray:
        """The largest rise in a block of the second half, less the last, where all outputs rise."""
        curve = curves.at(f"{lens}/prob", tracked(pairs, kind))[:, curves.layers(lens) % 1 == 0]
        rises = np.diff(curve)
        return rises[:, rises.shape[1] // 2 : -1].max(1, initial=0)

    contrasts = {
        "surfacing_correct": Contrast([surfaces("correct_at_step0", "logit")], lens="logit")
    }
    if modules.has_modules:
        contrasts["late_mlp_fail"] = Contrast([late_mlp("fail")], lens="logit")
        contrasts["late_mlp_difference"] = Contrast(
            [late_mlp("fail") - late_mlp("suc")], lens="logit"
        )
    for name, measure, kinds, lenses in [
        ("surfacing_ratio", surfaces, ("fail", "correct_at_step0"), curves.lenses),
        ("rise_ratio", rise, ("hal", "suc"), curves.lenses[::-1]),
    ]:
        for lens, suffix in zip(lenses, ("", "_other_lens"), strict=False):
            contrasts[name + suffix] = Contrast([measure(k, lens) for k in kinds], ratio, lens)
    table = _rows(contrasts, pairs, seed)
    table.loc[0, "count"] = contrasts["surfacing_correct"].values[0].sum()
    missing = {"contrast": ["late_mlp_fail"], "note": NO_MODULES}
    return table if modules.has_modules else pd.concat([table, pd.DataFrame(missing)])


def subject_contrasts(
    sampled: pd.DataFrame, curves: Measurements, effects: pd.DataFrame, seed: int
) -> pd.DataFrame:
    """The mean effect of a module at the subject, in the first half of the layers: Suc. − Hal."""
    sampled = comparable(sampled)
    if effects.empty:
        raise TooLittleData(NO_MODULES)
    early = effects["layer"] <= np.ceil(effects["layer"].max() / 2)
    means = (
        effects[early & effects["group"].str.startswith("subject")].groupby(KEY)["effect"].mean()
    )
    found = {
        kind: means.reindex(pd.MultiIndex.from_frame(tracked(sampled, kind))).to_numpy()
        for kind in ("suc", "hal")
    }
    named = ~np.isnan(found["suc"] + found["hal"])
    if not named.any():
        raise TooLittleData("No ablated pair has its subject before the last token.")
    sampled, suc, hal = sampled[named], found["suc"][named], found["hal"][named]
    clean = [curves.at("logit/prob", tracked(sampled, kind))[:, -1] for kind in found]
    contrasts = {
        "subject_effect": Contrast([suc - hal]),
        # A less probable token has less to lose.
        "subject_effect_relative": Contrast(
            [suc, clean[0], hal, clean[1]],
            lambda means: ratio(means) - ratio(means[:, 2:]),
        ),
    }
    return _rows(contrasts, sampled, seed)


def _rows(contrasts: dict[str, Contrast], pairs: pd.DataFrame, seed: int) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "contrast": name,
            **mean_interval(np.column_stack(values), pairs["fact"], seed, of).named("value"),
            "pairs": len(pairs),
            "lens": lens,
        }
        for name, (values, of, lens) in contrasts.items()
    )
