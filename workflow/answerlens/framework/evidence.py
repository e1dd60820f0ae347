"""One model's tables, as a claim's tests read them: from a run, or from a paper.

Every cell that a test takes from a row is recorded, so the page can mark what a verdict rests on.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from answerlens.errors import TooLittleData

_RECORD = "_record"  # an added column, so that a row keeps its record when it is sorted or picked
Cells = dict[str, str]  # by column: the text that `formatted` made of it, or else ""


@dataclass
class _Record:
    cells: Cells


class _Row(pd.Series):
    """A row that records the columns that are taken from it."""

    def __getitem__(self, key: Any) -> Any:
        value = super().__getitem__(key)
        if isinstance(key, str) and key != _RECORD and _RECORD in self.index:
            self[_RECORD].cells.setdefault(key, "")
        return value


class _Rows(pd.DataFrame):
    _constructor = property(lambda _: _Rows)
    _constructor_sliced = _Row


@dataclass(frozen=True)
class Evidence:
    tables: Mapping[str, pd.DataFrame | list[dict]]
    read: dict[tuple[str, Hashable], Cells] = field(default_factory=dict)  # by table and index
    counts: dict[str, tuple[float, int]] = field(default_factory=dict)  # by unit: had, and needed

    def rows(self, name: str, **wanted: Any) -> pd.DataFrame:
        """A table's rows with the wanted values, or else TooLittleData with the table's note."""
        table = pd.DataFrame(self.tables.get(name))
        notes = table.get("note", pd.Series("", table.index, str)).fillna("")
        matching, unrefuted = notes == "", notes != ""
        for column, value in wanted.items():
            cells = table.get(column, pd.Series(None, table.index, object))
            matching &= cells == value
            unrefuted &= (cells == value) | cells.isna() | (cells == "")
        if not matching.any():
            raise TooLittleData(next(iter(notes[unrefuted]), "It was not measured."))
        records = [_Record(self.read.setdefault((name, at), {})) for at in table.index[matching]]
        return _Rows(table[matching].assign(**{_RECORD: records}))

    def row(self, name: str, **wanted: Any) -> pd.Series:
        return self.rows(name, **wanted).iloc[0]

    def require(self, count: float, least: int, unit: str) -> None:
        """Notes how much data a test has. Below `least` it shows its figures, but no verdict."""
        self.counts[unit] = min((count, least), self.counts.get(unit, (count, least)))

    @property
    def shortfalls(self) -> list[str]:
        return [
            f"Needs {least} {unit}, and has {count:.0f}."
            for unit, (count, least) in self.counts.items()
            if count < least
        ]


def formatted(row: pd.Series | dict, column: str, layout: str = ".3f") -> str:
    """A number, with its interval where the row has one."""
    if pd.isna(row[column]):
        return "not defined"
    text = format(row[column], layout)
    if pd.notna(row.get(f"{column}_low")):
        text += f" [{row[f'{column}_low']:{layout}}, {row[f'{column}_high']:{layout}}]"
    text = text.replace("-", "−")
    if _RECORD in row:
        row[_RECORD].cells[column] = text
    return text


def p_value(p: float) -> str:
    return "< 1e-300" if p < 1e-300 else f"{p:.2g}"
