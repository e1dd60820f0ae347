"""The trainings side by side, with intervals over both held-out passages and seeds."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from answerlens.analysis.intervals import ALPHA, Interval, mean_interval
from answerlens.subspaces.layer_training.rates import best_rate
from answerlens.subspaces.settings import TRAINED_LAYERS


def seeds_interval(values: np.ndarray, clusters: np.ndarray, seed: int) -> Interval:
    """The mean of `values` [items, seeds]. Its interval over `clusters` is widened by Student's
    over the seeds, in quadrature. Both hold the noise of single items, so it errs on the wide
    side."""
    mean, low, high = mean_interval(values.mean(1), clusters, seed)
    spread = 0.0
    if (seeds := values.shape[1]) > 1:
        spread = stdtrit(seeds - 1, 1 - ALPHA / 2) * values.mean(0).std(ddof=1) / np.sqrt(seeds)
    return Interval(mean, mean - np.hypot(mean - low, spread), mean + np.hypot(high - mean, spread))


def training_tables(
    scores: pd.DataFrame, tried: pd.DataFrame, ranks: pd.DataFrame, seed: int
) -> dict[str, pd.DataFrame]:
    """The part's tables by name, from all of `Trial.held_out_scores` and `Trial.try_rate`."""
    accuracy, losses = (
        scores.dropna(subset=present).pivot(index=unit, columns=["layers", "seed"], values=value)
        for present, unit, value in [
            ("accuracy", ["passage", "question"], "accuracy"),
            ("piece", "piece", "text_loss"),
        ]
    )
    passages = accuracy.index.get_level_values("passage").to_numpy()
    runs = scores.groupby(["layers", "seed"], sort=False)[
        ["learning_rate", "parameters", "accuracy", "text_loss"]
    ].mean()
    trained = ranks.groupby(["layers", "seed"])["layer"].agg(_runs_of_layers).rename("layer_list")
    runs = runs.join(trained).astype({"parameters": int}).fillna({"layer_list": ""})
    rows = []
    for name in ("none", *TRAINED_LAYERS):
        own, loss, about = accuracy[name].to_numpy(), losses[name].to_numpy(), runs.loc[name]
        row = {"layers": name, **seeds_interval(own, passages, seed).named("accuracy")}
        for other in ("none", "random", "all"):
            if name not in ("none", other):
                lead = own - accuracy[other].to_numpy()
                row |= seeds_interval(lead, passages, seed).named(f"over_{other}")
        row["text_loss"] = loss.mean()
        if name != "none":
            rise = loss - losses["none"].to_numpy()
            row |= seeds_interval(rise, losses.index.to_numpy(), seed).named("text_loss_rise")
        rows.append(
            row
            | about.iloc[0][["learning_rate", "parameters"]].to_dict()
            | {"layer_list": "; ".join(about["layer_list"].unique()), "seeds": len(about)}
        )
    table = pd.DataFrame(rows).assign(questions=len(accuracy), passages=len(set(passages)))
    chosen = tried.index.isin([best_rate(own) for _, own in tried.groupby("layers")])
    single = runs.reset_index()
    return {
        "layer_training": table,
        "trainings": single,
        "learning_rates": tried.assign(chosen=chosen),
        "trained_layers": pd.concat([table, single[["layers", "seed", "accuracy"]]]),
    }


def _runs_of_layers(layers: pd.Series) -> str:
    """Such as "2, 9-16"."""
    runs = np.split(layers.to_numpy(), np.flatnonzero(np.diff(layers) > 1) + 1)
    return ", ".join(f"{run[0]}" if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)
