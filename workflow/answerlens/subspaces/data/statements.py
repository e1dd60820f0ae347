"""Reading true and false statements. A file is a topic, and `neg_NAME` negates `NAME`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from answerlens.errors import InputError
from answerlens.grading.spelling import plain_words
from answerlens.io.progress import log
from answerlens.readers.reading import Reader
from answerlens.readers.records import Label, Record, Text
from answerlens.readers.tally import Tally
from answerlens.subspaces.data.texts import end_alike
from answerlens.subspaces.settings import NEGATED

SETTING = "subspaces.statements"


class _Statement(Record):
    statement: Text
    label: Label


class Statements(NamedTuple):
    """The rows of `statements.tsv`, and its rows of `selection.tsv` and `left_out.tsv`."""

    statements: pd.DataFrame
    counts: pd.DataFrame
    left_out: pd.DataFrame


def read_statements(paths: Sequence[str | Path], columns: Mapping[Any, str]) -> Statements:
    reader, parts = Reader("subspaces", columns), []
    for file in reader.files(paths):
        name = file.path.stem.lower()
        topic = name.removeprefix(NEGATED)
        rows = [
            (topic, int(topic != name), str(file.rows), own.label, own.statement)
            for _, own in file.records(_Statement)
        ]
        parts.append(pd.DataFrame(rows, columns=["topic", "negated", "item", "label", "statement"]))
    left_out, tally = reader.finish(), Tally("statement")
    table = pd.concat(
        part.assign(statement=end_alike(part["statement"].tolist())) if len(part) else part
        for part in parts
    )
    tally.count_read(SETTING, len(left_out), statements=len(table))
    table = table[table.groupby("statement")["label"].transform("nunique") == 1]
    tally.count("no statement has both labels", SETTING, statements=len(table))
    table = table.drop_duplicates("statement", ignore_index=True)
    tally.count("each statement once", SETTING, statements=len(table))
    if table["label"].nunique() < 2:
        raise InputError(f"{SETTING}: a probe needs both true and false statements.")
    for topic, own in table.groupby("topic"):
        table.loc[own.index, "item"] = _items(own)
        if own["negated"].all():
            log.warning("%s: '%s' negates no file named '%s'.", SETTING, NEGATED + topic, topic)
    return Statements(table, tally.counts(), left_out)


def _items(topic: pd.DataFrame) -> list[str]:
    """What each statement is about: its first word that few others have too, or else its row. A
    probe that has seen "Lima is in Chile" learns that "Lima" means false, and so would fall below
    chance on "Lima is in Peru"."""
    texts = list(map(plain_words, topic["statement"]))
    counts, few = Counter(word for text in texts for word in set(text)), max(4, len(texts) // 10)
    return [
        next((f"{name}/{word}" for word in text if 1 < counts[word] <= few), f"{name}/#{row}")
        for text, name, row in zip(texts, topic["topic"], topic["item"], strict=True)
    ]
