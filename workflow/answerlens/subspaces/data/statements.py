"""Reading true and false statements. A file is a topic, and `neg_NAME` negates `NAME`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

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
    """An `item` is a topic's row, which a statement shares with its negation."""
    reader, parts = Reader("subspaces", columns), []
    for file in reader.files(paths):
        name = file.path.stem.lower()
        topic = name.removeprefix(NEGATED)
        rows = [
            (topic, int(topic != name), f"{topic}/{file.rows}", own.label, own.statement)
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
    return Statements(table, tally.counts(), left_out)
