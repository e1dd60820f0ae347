"""Filling each group up with the rewrites that are least like its original answers."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import pandas as pd
import regex

from answerlens.errors import InputError
from answerlens.subspaces.data.requests import answers_to_rewrite, unanswered
from answerlens.subspaces.data.rewriter import rewrite
from answerlens.subspaces.data.rouge import rouge1, words
from answerlens.subspaces.data.selection import Sieve
from answerlens.subspaces.data.texts import split_mark
from answerlens.subspaces.settings import Augment


def count_requests(originals: pd.DataFrame, settings: Augment) -> int:
    answers = answers_to_rewrite(originals, settings.group_size)
    return len(unanswered(answers, settings, settings.replies_file))


def add_rewrites(
    answers: pd.DataFrame, counts: pd.DataFrame, settings: Augment, length_difference: float | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The selected answers with their rewrites, and the counts of the selection after that."""
    if settings.replies == "sample" and (missing := count_requests(answers, settings)):
        raise InputError(
            f"The sample has no reply of {settings.model} to {missing} of these answers. "
            "Leave out `subspaces.augment`, or name a rewriter and leave out its `replies`."
        )
    replies, sieve = settings.replies_file, Sieve(answers, counts)
    rewrites = rewrite(answers_to_rewrite(answers, settings.group_size), settings, replies)
    if rewrites and not any(rewrites.values()):
        raise InputError(f"No reply of {settings.model} holds a rewrite. Read them in {replies}.")
    augment(sieve, rewrites, settings.group_size, length_difference)
    return sieve.answers, sieve.counts()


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
        if _is_latin(text) == _is_latin(original["answer"])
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


def _is_latin(text: str) -> bool:
    """Whether most letters are. A small rewriter often translates into English, and a translation,
    which shares no word with the originals, would be chosen first."""
    return 2 * len(regex.findall(r"\p{Latin}", text)) >= len(regex.findall(r"\p{L}", text))
