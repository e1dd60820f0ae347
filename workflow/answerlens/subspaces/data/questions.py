"""Reading questions: a row for each answer, a row for each question, or MuSeRC's layout."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd
from pydantic import model_validator

from answerlens.errors import InputError
from answerlens.readers.reading import DataFile, Reader
from answerlens.readers.records import Label, NestedRecord, Passage, Record, SomeTexts, Text, tidied
from answerlens.readers.rows import Place

# MuSeRC's, where a year has four digits, and those of MultiRC's first release.
SENTENCE_NUMBER = re.compile(r"\(\d{1,3}\)\s*")
SENTENCE_MARKUP = re.compile(r"(?:<br>)?<b>Sent \d+: </b>|<br>$")
MOST_ANSWERS = 200  # of one question: their cosines grow with the square
COLUMNS = ["passage", "question", "label", "answer", "passage_text", "question_text"]


class _Answer(Record):
    text: Text
    label: Label


class _Question(Record):
    question: Text
    answers: list[Any]  # each is checked alone, so that one fault costs one answer
    idx: Text | None = None


class _Passage(Record):
    text: Passage
    questions: list[Any]


class _Example(NestedRecord):
    passage: _Passage
    idx: Text | None = None

    @classmethod
    def matches(cls, record: dict[str, Any]) -> bool:
        return isinstance(record.get("passage"), dict) and "question" not in record


class _Asked(Record):
    question: Text
    passage: Passage = ""

    def answers(self) -> list[tuple[Any, Any]]:
        """Each answer's text and label."""
        raise NotImplementedError


class _OneAnswer(_Asked):
    answer: Text
    label: Label

    def answers(self) -> list[tuple[Any, Any]]:
        return [(self.answer, self.label)]


class _TwoGroups(_Asked):
    true_answers: SomeTexts
    false_answers: SomeTexts

    def answers(self) -> list[tuple[Any, Any]]:
        return [(text, 1) for text in self.true_answers] + [(t, 0) for t in self.false_answers]


class _Choices(_Asked, NestedRecord):
    answer: list[Any]
    label: list[Any]

    @classmethod
    def matches(cls, record: dict[str, Any]) -> bool:
        return isinstance(record.get("answer"), list) and isinstance(record.get("label"), list)

    @model_validator(mode="after")
    def _one_label_each(self) -> Self:
        if len(self.answer) != len(self.label):
            raise ValueError(f"it has {len(self.answer)} answers and {len(self.label)} labels")
        return self

    def answers(self) -> list[tuple[Any, Any]]:
        return list(zip(map(tidied, self.answer), self.label, strict=True))


class _Found(NamedTuple):
    """A question as a file has it."""

    place: Place
    passage_id: str | int
    question_id: str | int
    passage: str
    question: str
    answers: list[tuple[str, int]]


def read_questions(paths: Sequence[str | Path], reader: Reader | None = None) -> pd.DataFrame:
    """One row for each answer. A passage's id is its file's name and its `idx` or position, as in
    `train/481`, since `idx` restarts in each file. A question's id adds its own."""
    stems = [Path(path).stem for path in paths]
    rows = []
    for number, file in enumerate((reader or Reader()).files(paths), 1):
        stem = file.path.stem
        name = stem if stems.count(stem) == 1 else f"{stem}-{number}"
        seen = set()
        for found in _questions(file):
            passage = f"{name}/{found.passage_id}"
            question = f"{passage}/{found.question_id}"
            if question in seen:
                raise InputError(f"{found.place}: `idx` repeats: {question} was read before.")
            if len(found.answers) > MOST_ANSWERS:
                raise InputError(f"{found.place}: {question} has over {MOST_ANSWERS} answers.")
            seen.add(question)
            rows += [
                (passage, question, label, text, found.passage, found.question)
                for text, label in found.answers
            ]
    if not rows:
        raise InputError(f"{', '.join(map(str, paths))}: there is no question with answers.")
    return pd.DataFrame(rows, columns=COLUMNS)


def _questions(file: DataFile) -> Iterator[_Found]:
    rows, position = [], 0
    for place, record in file.records(_OneAnswer, _TwoGroups, _Choices, _Example):
        if isinstance(record, _Asked):
            rows.append((place, record))
        elif isinstance(record, _Example):
            yield from _of_passage(file, place, record.idx or position, record.passage)
            position += 1
    yield from _gathered(file, rows, position)


def _of_passage(
    file: DataFile, place: Place, own: str | int, passage: _Passage
) -> Iterator[_Found]:
    text = SENTENCE_MARKUP.sub(" ", passage.text).strip()
    # Without a first one, a number in brackets is part of the text.
    text = SENTENCE_NUMBER.sub("", text) if "(1)" in text else text
    for order, asked in file.usable_parts(place, "questions", passage.questions, _Question):
        answers = _usable(file, place, f"questions[{order}].answers", asked.answers)
        yield _Found(place, own, asked.idx or order, text, asked.question, answers)


def _usable(file: DataFile, place: Place, key: str, answers: list[Any]) -> list[tuple[str, int]]:
    return [(each.text, each.label) for _, each in file.usable_parts(place, key, answers, _Answer)]


class _Listing(NamedTuple):
    """One mention of an answer in a flat file."""

    place: Place
    label: int
    whole_row: bool


def _gathered(file: DataFile, rows: list[tuple[Place, _Asked]], start: int) -> Iterator[_Found]:
    """The questions of flat rows. Those with one passage and question belong together."""
    with_passage = {row.question for _, row in rows if row.passage}
    places: dict[tuple[str, str], Place] = {}
    passages: dict[tuple[str, str], dict[str, dict[str, list[_Listing]]]] = defaultdict(dict)
    for place, row in rows:
        if not row.passage and row.question in with_passage:
            reason = "the passage is empty, though this question has one in another row."
            file.leave_out(place, f"{reason} Repeat it in each row.")
            continue
        key = (row.passage, "" if row.passage else row.question)  # with none, each stands alone
        places.setdefault(key, place)
        listings = passages[key].setdefault(row.question, defaultdict(list))
        answers, alone = row.answers(), isinstance(row, _OneAnswer)
        if not alone:
            parts = [{"text": text, "label": label} for text, label in answers]
            answers = _usable(file, place, "answer", parts)
        for text, label in answers:
            listings[text].append(_Listing(place, label, alone))
    for position, (key, questions) in enumerate(passages.items(), start):
        for order, (question, listings) in enumerate(questions.items()):
            answers = list(_on_one_side(file, listings.items()))
            yield _Found(places[key], position, order, key[0], question, answers)


def _on_one_side(
    file: DataFile, listings: Iterable[tuple[str, list[_Listing]]]
) -> Iterator[tuple[str, int]]:
    """The answers that have one label. One that is both true and false is left out."""
    for text, mentions in listings:
        if len({mention.label for mention in mentions}) == 1:
            yield text, mentions[0].label
            continue
        reason = f"the answer '{text[:60]}' is also listed with the other label."
        for place, whole_row in dict.fromkeys((m.place, m.whole_row) for m in mentions):
            file.leave_out(place, reason, whole_row)
