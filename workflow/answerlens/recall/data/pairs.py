"""Pairs of a correct and a wrong query of one fact, and the tokens that are followed in them."""

import json
from typing import Any

import numpy as np
import pandas as pd

from answerlens.errors import InputError, TooLittleData
from answerlens.grading.literal import needs_space
from answerlens.io.measurements import KEY
from answerlens.io.tables import read_table
from answerlens.io.vocabulary import Vocabulary

THREE_KINDS = ("suc", "fail", "hal")
# For each kind of token: the column of its query, and whether it is read at the object's step.
KINDS = {
    "suc": ("correct_row", True),
    "fail": ("wrong_row", False),
    "hal": ("wrong_row", False),
    "correct_at_step0": ("correct_row", False),
    "decoy": ("wrong_row", False),
}
COLUMNS = ["fact", "relation", "correct_row", "wrong_row", "step", *KINDS, "direct", "same_token"]
PAPER_LABELS = ["outcome", "named", "step", "object_token", "known"]  # each has a `paper_` twin
DECOY_DRAWS = 30
MIN_PAIRS = 10  # for a relation to count in a mean over relations


def with_paper_labels(answers: pd.DataFrame) -> pd.DataFrame:
    """The answers as the paper's own rule grades them."""
    return answers.assign(**{name: answers[f"paper_{name}"] for name in PAPER_LABELS})


def require_known(answers: pd.DataFrame) -> None:
    """Raises InputError if facts have several queries, and yet none is known."""
    if answers["fact"].duplicated().any() and not answers["known"].any():
        counts = answers["outcome"].value_counts()
        tally = ", ".join(
            f"{counts.get(name, 0)} {name}" for name in ("correct", "wrong", "filtered")
        )
        raise InputError(
            f"No known fact is left: none of the {answers['fact'].nunique()} facts has both a "
            f"correct and a wrong query ({tally}). Read the generations in answers.tsv. If they "
            "are cut off, raise `recall.answer_tokens`. Else use more facts, easier ones or a "
            "stronger model."
        )


def pair_queries(answers: pd.DataFrame, vocabulary: Vocabulary, seed: int) -> pd.DataFrame:
    """One row for each wrong query of a known fact. Each kind's column holds its token."""
    known = answers[answers["known"] == 1]
    rng = np.random.default_rng(seed)
    pools = answers.drop_duplicates("fact").groupby("relation")["object"].agg(list).to_dict()
    correct: dict[str, list[Any]] = {}
    for query in known[known["outcome"] == "correct"].itertuples():
        correct.setdefault(query.fact, []).append(query)
    rows = []
    for wrong in known[known["outcome"] == "wrong"].itertuples():
        right = correct[wrong.fact][rng.integers(len(correct[wrong.fact]))]
        fail = _first_token(vocabulary, wrong.prompt, right.named)
        rows.append(
            {
                "fact": wrong.fact,
                "relation": wrong.relation,
                "correct_row": right.Index,
                "wrong_row": wrong.Index,
                "step": right.step,
                "suc": right.object_token,
                "fail": fail,
                "hal": wrong.first_token,
                "correct_at_step0": _first_token(vocabulary, right.prompt, right.named),
                "decoy": _decoy(wrong, fail, pools[wrong.relation], vocabulary, rng),
                "direct": bool(right.direct and wrong.direct),
                "same_token": fail == wrong.first_token,
            }
        )
    return pd.DataFrame(rows, columns=COLUMNS)


def _first_token(vocabulary: Vocabulary, prompt: str, name: str) -> int:
    return vocabulary.first_token(prompt, name, needs_space(prompt, name))


def _decoy(
    wrong: Any, fail: int, pool: list[str], vocabulary: Vocabulary, rng: np.random.Generator
) -> int:
    """The first token of another fact's object, or -1. Like Fail., it is not the generated one."""
    own = json.loads(wrong.objects)
    for draw in rng.integers(len(pool), size=DECOY_DRAWS):
        if pool[draw] not in own:
            token = _first_token(vocabulary, wrong.prompt, pool[draw])
            if token not in (fail, wrong.first_token):
                return token
    return -1


def comparable(pairs: pd.DataFrame, queries: str = "known") -> pd.DataFrame:
    """The pairs whose Fail. and Hal. tokens differ; with `direct`, those of two direct queries."""
    if pairs.empty:
        raise TooLittleData("No fact has both a correct and a wrong query, so there are no pairs.")
    left = pairs[(pairs["same_token"] == 0) & ((pairs["direct"] == 1) | (queries != "direct"))]
    if left.empty:
        raise TooLittleData(f"No pair of {queries} queries has different Fail. and Hal. tokens.")
    return left


def large_relations(pairs: pd.DataFrame) -> list[str]:
    sizes = pairs.groupby("relation", sort=False).size()
    return sizes.index[sizes >= MIN_PAIRS].tolist()


def sample_pairs(pairs: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """A seeded sample of the pairs whose Fail. and Hal. tokens differ."""
    return pairs[pairs["same_token"] == 0].sample(frac=1, random_state=seed).head(count)


def read_ablated_pairs(snakemake: Any) -> pd.DataFrame:
    """The sample that is ablated, for a rule with `input.pairs` and the params `ABLATED`."""
    params = snakemake.params
    return sample_pairs(read_table(snakemake.input.pairs), params.pairs, params.seed)


def tracked(pairs: pd.DataFrame, kind: str) -> pd.DataFrame:
    """The KEY of that kind's token in each pair that has one."""
    row, at_object = KINDS[kind]
    keys = pd.DataFrame(
        {"row": pairs[row], "step": pairs["step"] * at_object, "token": pairs[kind]}
    )
    return keys[keys["token"] >= 0].astype(int)


def output_tokens(answers: pd.DataFrame, at_object: bool) -> pd.DataFrame:
    """The KEY of each query's first token; with `at_object`, of a correct query's object."""
    moved = (answers["outcome"] == "correct") & at_object
    return pd.DataFrame(
        {
            "row": answers.index,
            "step": answers["step"] * moved,
            "token": answers["object_token"].where(moved, answers["first_token"]),
        }
    )


def graded_outputs(answers: pd.DataFrame) -> pd.DataFrame:
    """Every KEY that a detector may read, by our grades or the paper's."""
    return distinct_keys(
        *(
            output_tokens(labels[labels["outcome"] != "filtered"], at_object)
            for labels in (answers, with_paper_labels(answers))
            for at_object in (False, True)
        )
    )


def distinct_keys(*keys: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(keys).drop_duplicates().sort_values(KEY, ignore_index=True)
