"""Which questions are trained on, and which layers each training changes."""

from collections.abc import Sequence
from math import ceil

import numpy as np
import pandas as pd

from answerlens.errors import InputError
from answerlens.subspaces.analysis.layers import largest_group_dif
from answerlens.subspaces.analysis.similarity import similarity_table
from answerlens.subspaces.measure.cosines import Question
from answerlens.subspaces.settings import MOST_SEEDS, TRAINED_LAYERS, LayerTraining


def plan_trainings(
    answers: pd.DataFrame, questions: Sequence[Question], settings: LayerTraining, seed: int
) -> dict[str, pd.DataFrame]:
    """The answers with their `split`, the votes for `weak_layers`, and each training's `ranks`."""
    split = split_passages([question.passage for question in questions], settings, seed)
    votes = layer_votes([q for q in questions if split[q.passage] == "training"], answers)
    # Nobody has checked that a rewrite keeps its label.
    kept = answers[answers["question"].isin([q.id for q in questions]) & (answers["rewrite"] == 0)]
    kept = kept[["passage", "question", "label", "answer", "text"]]
    return {
        "answers": kept.assign(split=kept["passage"].map(split)),
        "weak_layers": votes,
        "ranks": adapter_ranks(votes["votes"].to_numpy(), settings, seed),
    }


def split_passages(passages: Sequence[str], settings: LayerTraining, seed: int) -> dict[str, str]:
    """For each passage: `held_out`, `validation` or `training`."""
    order = np.random.default_rng(seed).permutation(pd.unique(np.array(passages))).tolist()
    held_out, validation = (
        max(1, round(share * len(order))) for share in (settings.held_out, settings.validation)
    )
    if (training := len(order) - held_out - validation) < 1:
        raise InputError(
            f"Of {len(order)} passages, none is left to train on. Give more questions, or lower "
            "`subspaces.train_layers.held_out`."
        )
    names = ["held_out"] * held_out + ["validation"] * validation + ["training"] * training
    return dict(zip(order, names, strict=True))


def layer_votes(questions: Sequence[Question], answers: pd.DataFrame) -> pd.DataFrame:
    """How often each of the paper's two criteria picks each layer, and the mean of the two."""
    similarity = similarity_table(questions, answers).query("variant == 'paper'")
    picked = {
        "min_abs": similarity.loc[similarity.groupby("row")["other"].idxmin(), "layer"],
        "group_dif": largest_group_dif(similarity)["layer"],
    }
    layers = pd.RangeIndex(1, len(questions[0].cosine) + 1, name="layer")
    shares = pd.DataFrame({name: own.value_counts(normalize=True) for name, own in picked.items()})
    shares = shares.reindex(layers).fillna(0)
    return shares.assign(votes=shares.mean(axis=1)).reset_index()


def adapter_ranks(votes: np.ndarray, settings: LayerTraining, seed: int) -> pd.DataFrame:
    """A row for each layer that a training changes. Each training's ranks have the same sum."""
    depth = len(votes)
    count = settings.layers or ceil(depth / 4)
    budget = count * settings.rank
    if count >= depth:
        raise InputError(
            f"The model has {depth} layers. Set `subspaces.train_layers.layers` to fewer."
        )
    if budget < depth:
        raise InputError(
            f"The model has {depth} layers, and the control that trains all needs a rank of 1 for "
            f"each. Set `subspaces.train_layers.rank` to at least {ceil(depth / count)}."
        )
    first_weak = np.convolve(votes, np.ones(count), "valid").round(9).argmax()
    weak, rows = first_weak + np.arange(count), []
    # For every seed that there could be, so that asking for more repeats no training.
    for number in range(MOST_SEEDS):
        rng = np.random.default_rng([seed, number])
        while np.array_equal(drawn := np.sort(rng.permutation(depth)[:count]), weak):
            pass  # a shallow model's draw could be the very layers that it is to control for
        chosen = {
            "weak": weak,
            "early": np.arange(count),
            "late": np.arange(depth - count, depth),
            "random": drawn,
            "all": np.arange(depth),
        }
        for name in TRAINED_LAYERS:
            ranks = np.diff(np.arange(len(chosen[name]) + 1) * budget // len(chosen[name]))
            rows += [(name, number, *own) for own in zip(chosen[name] + 1, ranks, strict=True)]
    return pd.DataFrame(rows, columns=["layers", "seed", "layer", "rank"])
