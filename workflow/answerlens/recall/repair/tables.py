"""Whole answers graded, and what each decoder fixes and breaks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from answerlens.analysis.intervals import mean_interval, ratio
from answerlens.io.tables import labelled
from answerlens.recall.data.grading import QueryGrader

CONTROL = "no_function_words"
# A table's column of paired leads, and the decoder that they are over.
RIVALS = {"over_greedy": "greedy", "over_control": CONTROL, "over_less_prior": "less_prior"}


def grade_decoders(
    answers: pd.DataFrame,
    first_tokens: pd.DataFrame,
    branches: Sequence[pd.DataFrame],
    grader: QueryGrader,
) -> pd.DataFrame:
    """Each decoder's `generation` and `outcome` for each held-out `row` of greedy's `answers`."""
    greedy = answers.reset_index(names="row").rename(columns={"first_token": "token"})
    graded = [greedy[["row", "token", "generation", "outcome"]]]
    for shard in filter(len, branches):
        asked = answers.loc[shard["row"]]
        names = asked["objects"].map(grader.names)
        grades = map(grader.grade, asked["prompt"], shard["generation"], names, strict=True)
        graded.append(shard.assign(outcome=[grade.outcome for grade in grades]))
    decoded = first_tokens.merge(pd.concat(graded), "left", ["row", "token"], validate="m:1")
    assert decoded["outcome"].notna().all(), "the branches were made for other first tokens"
    return decoded[["row", "decoder", "prompt", "generation", "outcome"]]


def query_sets(answers: pd.DataFrame) -> dict[str, pd.Series]:
    """The sets of queries that decoders are compared on.

    Greedy's own outcomes choose `known`: it drops each fact that greedy always gets right, where a
    decoder can only lose. `known_elsewhere` looks only at the fact's other queries.
    """
    correct = answers["outcome"] == "correct"
    return {
        "all": pd.Series(True, answers.index),
        "known": answers["known"] == 1,
        "known_elsewhere": correct.groupby(answers["fact"]).transform("sum") > correct,
        "direct": answers["direct"] == 1,
    }


def repair_tables(
    answers: pd.DataFrame, decoded: pd.DataFrame, seed: int
) -> dict[str, pd.DataFrame]:
    """The tables by their files' names. A filtered answer counts as wrong."""
    outcomes = decoded.pivot(index="row", columns="decoder", values="outcome")
    right = outcomes[decoded["decoder"].unique()] == "correct"
    parts = [
        labelled(_compare(right[chosen[right.index]], answers, seed), queries=name)
        for name, chosen in query_sets(answers).items()
    ]
    drawn = ["queries", "decoder", "tested", "fixed", "broken", "note"]
    every = pd.concat(parts)
    return {
        "repair": parts[0].drop(columns="queries"),
        "repair_subsets": pd.concat(parts[1:]),
        "repair_gains": every.filter(regex=f"^({'|'.join(drawn)})$|^over_greedy"),
    }


def _compare(right: pd.DataFrame, answers: pd.DataFrame, seed: int) -> pd.DataFrame:
    """A row for each decoder, from whether it is right [queries, decoders]."""
    if right.empty:
        return pd.DataFrame({"note": ["No held-out query is of this kind."]})
    subjects, relations = (answers[unit][right.index] for unit in ("subject", "relation"))
    hits, was_right = right.to_numpy(float), right[["greedy"]].to_numpy()

    def lead(rival: str) -> np.ndarray:
        return hits - right[[rival]].to_numpy(float)

    columns = {
        "decoder": right.columns,
        **mean_interval(hits, subjects, seed).named("accuracy"),
        "fixed": (lead("greedy") > 0).sum(0),
        "broken": (lead("greedy") < 0).sum(0),
    }
    net_and_errors = np.stack(np.broadcast_arrays(lead("greedy"), ~was_right), axis=1)
    columns |= mean_interval(net_and_errors, subjects, seed, of=ratio).named("errors_removed")
    for name, rival in RIVALS.items():
        columns |= mean_interval(lead(rival), subjects, seed).named(name)
    columns |= mean_interval(lead(CONTROL), relations, seed).named("over_control_by_relation")
    counts = {"subjects": subjects.nunique(), "relations": relations.nunique()}
    return pd.DataFrame(columns).assign(tested=len(right), **counts).replace(-np.inf, np.nan)
