"""Selecting among questions."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from answerlens.readers.reading import Reader
from answerlens.readers.tally import Tally
from answerlens.subspaces.data.questions import read_questions
from answerlens.subspaces.settings import Selection


class Sieve(Tally):
    """Removes whole questions rule by rule."""

    def __init__(
        self, answers: pd.DataFrame, counts: pd.DataFrame | None = None, unusable: int = 0
    ) -> None:
        super().__init__("question", counts)
        self.answers = answers
        if counts is None:
            self.count_read("subspaces.data", unusable, **self._left())

    def keep(self, rule: str, setting: str, passes: Callable[[pd.DataFrame], pd.Series]) -> None:
        """Applies a rule. `passes` gives a truth value for each question's id."""
        kept = self.answers["question"].map(passes(self.answers))
        self.answers = self.answers[kept].reset_index(drop=True)
        self.count(rule, f"subspaces.{setting}", **self._left())

    def keep_groups_of(self, size: int, rule: str, setting: str) -> None:
        self.keep(rule, setting, lambda answers: _by_group(answers, "size").min(axis=1) >= size)

    def keep_similar_lengths(self, limit: float | None, when: str = "") -> None:
        def similar(answers: pd.DataFrame) -> pd.Series:
            means = _by_group(answers, "mean")
            return (means[1] - means[0]).abs().round(9) < limit

        if limit is not None:
            rule = f"mean lengths differ by less than {limit:g} characters{when}"
            self.keep(rule, "selection.length_difference", similar)

    def _left(self) -> dict[str, int]:
        left = {f"{unit}s": self.answers[unit].nunique() for unit in ("passage", "question")}
        return left | {"answers": len(self.answers)}


def _by_group(answers: pd.DataFrame, statistic: str) -> pd.DataFrame:
    """A statistic of answers' lengths, with a row for each question and a column for each label."""
    lengths = answers["answer"].str.len().groupby([answers["question"], answers["label"]])
    return lengths.agg(statistic).unstack().reindex(columns=[0, 1]).fillna(0)


class Questions(NamedTuple):
    """The rows of `selected.tsv`, `selected_counts.tsv` and `left_out.tsv`."""

    answers: pd.DataFrame
    counts: pd.DataFrame
    left_out: pd.DataFrame


def prepare_questions(
    paths: Sequence[str | Path],
    columns: Mapping[Any, str],
    selection: Selection,
    limit: int | None,
    seed: int,
) -> Questions:
    """From files to the selected questions."""
    reader = Reader("subspaces", columns)
    answers = read_questions(paths, reader)
    left_out = reader.finish()
    sieve = select_questions(answers, selection, limit, seed, len(left_out))
    return Questions(sieve.answers, sieve.counts(), left_out)


def select_questions(
    answers: pd.DataFrame,
    selection: Selection,
    limit: int | None = None,
    seed: int = 0,
    unusable: int = 0,
) -> Sieve:
    def every(test: Callable[[str], bool]) -> Callable[[pd.DataFrame], pd.Series]:
        return lambda left: left["answer"].map(test).groupby(left["question"]).all()

    def sample(left: pd.DataFrame) -> pd.Series:
        questions = left["question"].unique()
        return pd.Series(np.random.default_rng(seed).permutation(len(questions)), questions) < limit

    sieve = Sieve(answers, unusable=unusable)
    fewest, words = selection.min_answers, selection.min_words
    rule = f"at least {fewest} true and {fewest} false answers"
    sieve.keep_groups_of(fewest, rule, "selection.min_answers")
    if words:
        rule = f"every answer has at least {words} words"
        sieve.keep(rule, "selection.min_words", every(lambda text: len(text.split()) >= words))
    if not selection.allow_digits:
        no_digit = every(lambda text: not re.search(r"\d", text))
        sieve.keep("no answer has a digit", "selection.allow_digits", no_digit)
    sieve.keep_similar_lengths(selection.length_difference)
    if limit:
        sieve.keep(f"a sample of {limit}", "limit", sample)
    family = sieve.answers.groupby("question").cumcount()
    sieve.answers = sieve.answers.assign(family=family, rewrite=0)
    return sieve
