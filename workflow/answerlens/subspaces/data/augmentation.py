"""Filling each group up with the rewrites that are least like its original answers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

import pandas as pd

from answerlens.errors import InputError
from answerlens.io.shipped import SAMPLE_REPLIES
from answerlens.subspaces.data.rewriter import Rewriter, rewrite, unanswered
from answerlens.subspaces.data.rouge import rouge1, words
from answerlens.subspaces.data.selection import Sieve
from answerlens.subspaces.data.texts import split_mark
from answerlens.subspaces.settings import Augment


def answers_to_rewrite(originals: pd.DataFrame, group_size: int) -> list[str]:
    """The answers of the groups that are not yet full."""
    sizes = originals.groupby(["question", "label"])["answer"].transform("size")
    return originals["answer"][sizes < group_size].tolist()


def rewriter_of(settings: Augment) -> tuple[Rewriter, Path]:
    """The rewriter that the settings name, and its file of replies."""
    rewriter = Rewriter(
        **settings.model_dump(exclude={"replies", "group_size"}), base_url=settings.base_url
    )
    sample = settings.replies == "sample"
    return rewriter, SAMPLE_REPLIES if sample else Path(settings.replies)


def count_requests(originals: pd.DataFrame, settings: Augment) -> int:
    answers = answers_to_rewrite(originals, settings.group_size)
    return len(unanswered(answers, *rewriter_of(settings)))


def add_rewrites(
    answers: pd.DataFrame, counts: pd.DataFrame, settings: Augment, length_difference: float | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The selected answers with their rewrites, and the counts of the selection after that."""
    sieve = Sieve(answers, counts)
    augment(sieve, request_rewrites(answers, settings), settings.group_size, length_difference)
    return sieve.answers, sieve.counts()


def request_rewrites(originals: pd.DataFrame, settings: Augment) -> dict[str, list[str]]:
    answers = answers_to_rewrite(originals, settings.group_size)
    rewriter, replies = rewriter_of(settings)
    if replies == SAMPLE_REPLIES and (missing := count_requests(originals, settings)):
        raise InputError(
            f"The sample has no reply of {settings.model} to {missing} of these answers. "
            "Leave out `subspaces.augment`, or name a rewriter and leave out its `replies`."
        )
    rewrites = rewrite(answers, rewriter, replies)
    if rewrites and not any(rewrites.values()):
        raise InputError(f"No reply of {settings.model} holds a rewrite. Read them in {replies}.")
    return rewrites


def augment(
    sieve: Sieve,
    rewrites: Mapping[str, Sequence[str]],
    group_size: int,
    length_difference: float | None,
) -> None:
    """Adds rewrites to the sieve's answers, and removes the questions that then fall short."""
    rows: list[dict] = []
    for _, question in sieve.answers.groupby("question", sort=False):
        # Across both groups: a text that stood on both sides would be true and false at once.
        taken = {tuple(words(answer)) for answer in question["answer"]}
        for label in (1, 0):
            group = question[question["label"] == label].to_dict("records")
            rows += _fill_group(group, rewrites, group_size, taken)
    sieve.answers = pd.DataFrame(rows)
    sieve.keep_groups_of(
        group_size, f"rewrites bring both groups to {group_size}", "augment.group_size"
    )
    sieve.keep_similar_lengths(length_difference, ", with rewrites")


def _fill_group(
    originals: list[dict], rewrites: Mapping[str, Sequence[str]], size: int, taken: set[tuple]
) -> list[dict]:
    candidates = [
        {
            **original,
            "answer": split_mark(text)[0] + split_mark(original["answer"])[1],
            "rewrite": 1,
        }
        for original in originals
        for text in rewrites.get(original["answer"], ())
    ]
    candidates.sort(
        key=lambda new: fmean(rouge1(new["answer"], old["answer"]) for old in originals)
    )
    group = list(originals)
    for candidate in candidates:
        wording = tuple(words(candidate["answer"]))
        if len(group) < size and wording and wording not in taken:
            taken.add(wording)
            group.append(candidate)
    return group
