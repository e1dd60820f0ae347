"""Which generations are correct, and which facts a model knows."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from answerlens.grading.grader import Grader
from answerlens.grading.literal import first_mention, fold
from answerlens.io.vocabulary import Vocabulary
from answerlens.recall.data.pairs import PAPER_LABELS
from answerlens.recall.settings import Grading

WORD = re.compile(r"\w+(?:['’]\w+)*")


class Grade(NamedTuple):
    outcome: str
    reason: str = ""  # why it was filtered
    named: str = ""  # the object, as the generation names it
    start: int = -1  # the character where it does


class QueryGrader:
    """The shared grader with what a continued prompt adds to it, and the paper's own rule."""

    def __init__(
        self, words: Grading, aliases: Mapping[str, Sequence[str]], language: str = "en"
    ) -> None:
        self.grader = Grader(language, words.negations)
        self.aliases = {fold(name): others for name, others in aliases.items()}
        self.markers = set(words.choice_markers)
        self.function_words = words.function_words

    def names(self, objects: str) -> list[str]:
        """The gold answers of a cell of the `objects` column."""
        names = json.loads(objects)
        return [*names, *(alias for name in names for alias in self.aliases.get(fold(name), ()))]

    def grade(self, prompt: str, generation: str, names: Sequence[str]) -> Grade:
        outcome, reason, gold, start, end = self.grader.judge(prompt, generation, names)
        if outcome == "wrong":
            return Grade(outcome)
        before, said = generation[:start], generation[start:end]
        if self.markers.intersection(before.split()):  # the other options may be cut off
            reason = reason or "choice"
        if WORD.search(before.rpartition("\n")[0]):  # the model has gone on to something else
            reason = reason or "later line"
        named = gold if fold(gold) == fold(said) else said
        return Grade("filtered" if reason else "correct", reason, named, start)

    def grade_as_paper(self, generation: str, names: Sequence[str]) -> Grade:
        """The paper's grade: correct with a name as whole words, but no negation or marker."""
        mention = first_mention(generation, names)
        if mention is None:
            return Grade("wrong")
        rest = f"{generation[: mention.start]} {generation[mention.end :]}"
        doubted = first_mention(rest, self.grader.negations) or self.markers & set(rest.split())
        return Grade("filtered" if doubted else "correct", "", mention.name, mention.start)

    def is_direct(self, generation: str, first_text: str) -> bool:
        """Whether an answer starts with no function word. " To" of Tokyo counts as its word."""
        found = WORD.match(generation.lstrip(" "))
        if not (found and first_text.strip()):
            return False
        if self.function_words is not None:
            return fold(found[0]) not in map(fold, self.function_words)
        language = self.grader.language
        return not any(language.word(word).stop for word in language.split(found[0])[1:2])


def grade_answers(
    queries: pd.DataFrame,
    generations: Sequence[pd.DataFrame],
    grader: QueryGrader,
    vocabulary: Vocabulary,
) -> pd.DataFrame:
    """The rows of `answers.tsv`, from each shard's generations."""
    generated = pd.concat(shard for shard in generations if len(shard))
    answers = queries.join(generated.set_index("row"), validate="one_to_one")
    texts, names = answers["generation"], answers["objects"].map(grader.names)
    ours, papers = (
        _labels(answers, list(grades), vocabulary)
        for grades in (
            map(grader.grade, answers["prompt"], texts, names, strict=True),
            map(grader.grade_as_paper, texts, names, strict=True),
        )
    )
    return answers.assign(
        **ours,
        direct=list(map(grader.is_direct, texts, answers["first_text"], strict=True)),
        **papers[PAPER_LABELS].add_prefix("paper_"),
    )


def _labels(answers: pd.DataFrame, grades: list[Grade], vocabulary: Vocabulary) -> pd.DataFrame:
    """The grades, with the step and token at which the object begins (-1: it is not named)."""
    labels = pd.DataFrame(grades, answers.index)
    places = []
    for text, start in zip(answers["tokens"], labels.pop("start"), strict=True):
        tokens = [int(token) for token in text.split()]
        step = vocabulary.step_at(tokens, start) if start >= 0 else -1
        places.append((step, tokens[step] if start >= 0 else -1))
    labels[["step", "object_token"]] = places
    return labels.assign(known=_known(answers["fact"], labels["outcome"]))


def count_known(answers: pd.DataFrame, grader: QueryGrader, seed: int) -> pd.DataFrame:
    """Each relation's counts. `known_shuffled` is how many facts pass for known when the objects
    are shuffled within the relation, which is many where one object is most of them.
    `labels_differ` is how many queries the paper's rule grades otherwise."""
    rng = np.random.default_rng(seed)
    facts = answers.drop_duplicates("fact").set_index("fact")
    shuffled = facts.groupby("relation")["objects"].transform(
        lambda own: rng.permutation(own.tolist())
    )
    others = answers["fact"].map(shuffled).map(grader.names)
    grades = map(grader.grade, answers["prompt"], answers["generation"], others, strict=True)
    by_chance = pd.Series([grade.outcome for grade in grades], answers.index)
    counted = pd.DataFrame(
        {
            "facts": (first := ~answers["fact"].duplicated()),
            "known": first & answers["known"],
            "known_shuffled": first & _known(answers["fact"], by_chance),
            "queries": True,
            **{name: answers["outcome"] == name for name in ("correct", "wrong", "filtered")},
            "direct": answers["direct"],
            "paper_known": first & answers["paper_known"],
            "paper_correct": answers["paper_outcome"] == "correct",
            "labels_differ": answers["paper_outcome"] != answers["outcome"],
        }
    )
    counts = counted.groupby(answers["relation"], sort=False).sum()
    relations = counts if (counts.index != "").any() else counts[:0]
    return pd.concat([relations, counts.sum().to_frame("all").T]).reset_index(names="relation")


def _known(fact: pd.Series, outcome: pd.Series) -> pd.Series:
    right, wrong = (
        (outcome == name).groupby(fact).transform("any") for name in ("correct", "wrong")
    )
    return right & wrong
