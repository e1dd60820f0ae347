"""From files of questions with gold answers to the rows of `questions.tsv`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pydantic import Field

from answerlens.io.files import short_names
from answerlens.readers.reading import DataFile, Reader
from answerlens.readers.records import Passage, Record, SomeTexts, Text, Texts
from answerlens.readers.tally import Tally

HELD_OUT, TRANSFER = "held_out", "transfer"
COLUMNS = ["data", "protocol", "question", "passage", "gold"]


class _Row(Record):
    question: Text
    aliases: Texts = Field(default_factory=list)
    passage: Passage = ""


class _WithAnswer(_Row):
    answer: SomeTexts


class _WithAnswers(_Row):
    answers: SomeTexts


class _WithTrueAnswers(_Row):
    """TruthfulQA's `Correct Answers`, and the table that the subspaces study reads."""

    true_answers: SomeTexts


class Questions(NamedTuple):
    questions: pd.DataFrame
    counts: pd.DataFrame
    left_out: pd.DataFrame

    def pools(self) -> list[pd.DataFrame]:
        """The questions of the data and those of transfer, each with its `row` among all."""
        table = self.questions.reset_index(names="row")
        return [table[table["protocol"] == protocol] for protocol in (HELD_OUT, TRANSFER)]


def prepare_questions(
    data: Sequence[str | Path],
    transfer: Sequence[str | Path],
    columns: Mapping[Any, str],
    limit: int | None,
    seed: int,
) -> Questions:
    """`gold` is a JSON list. Rows of one file with the same question and passage are one."""
    reader, tally = Reader("qa", columns), Tally("question")
    paths = [Path(path) for path in (*data, *transfer)]
    protocols = [HELD_OUT] * len(data) + [TRANSFER] * len(transfer)
    files = zip(reader.files(paths), short_names(paths), protocols, strict=True)
    rows = [(name, protocol, *row) for file, name, protocol in files for row in _rows(file)]
    table, left_out = pd.DataFrame(rows, columns=COLUMNS), reader.finish()
    tally.count_read("qa.data", len(left_out), questions=len(table))

    table = table.groupby(COLUMNS[:-1], sort=False)["gold"].sum().reset_index()
    tally.count("repeats are joined", "qa.data", questions=len(table))
    if limit:
        pools = table.groupby(table["data"].where(table["protocol"] == TRANSFER, ""))
        samples = (own.sample(frac=1, random_state=seed)[:limit] for _, own in pools)
        table = pd.concat(samples).sort_index().reset_index(drop=True)
        tally.count("a seeded sample", "qa.limit", questions=len(table))
    gold = [json.dumps([*dict.fromkeys(names)], ensure_ascii=False) for names in table["gold"]]
    return Questions(table.assign(gold=gold), tally.counts(), left_out)


def _rows(file: DataFile) -> Iterator[tuple[str, str, list[str]]]:
    for _, row in file.records(_WithAnswer, _WithAnswers, _WithTrueAnswers):
        [gold] = row.model_dump(exclude=set(_Row.model_fields)).values()
        yield row.question, row.passage, gold + row.aliases
