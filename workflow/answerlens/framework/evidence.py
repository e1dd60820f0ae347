"""One model's tables, as a claim's tests read them: from a run, or from a paper."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from answerlens.errors import TooLittleData


@dataclass(frozen=True)
class Evidence:
    tables: Mapping[str, pd.DataFrame | list[dict]]
    shortfalls: list[str] = field(default_factory=list)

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
        return table[matching]

    def row(self, name: str, **wanted: Any) -> pd.Series:
        return self.rows(name, **wanted).iloc[0]

    def require(self, count: float, least: int, unit: str) -> None:
        """Notes a count below `least`. A test then shows its figures, but gives no verdict."""
        if count < least:
            self.shortfalls.append(f"Needs {least} {unit}, and has {count:.0f}.")


def formatted(row: pd.Series | dict, column: str, layout: str = ".3f") -> str:
    """A number, with its interval where the row has one."""
    if pd.isna(row[column]):
        return "not defined"
    text = format(row[column], layout)
    if pd.notna(row.get(f"{column}_low")):
        text += f" [{row[f'{column}_low']:{layout}}, {row[f'{column}_high']:{layout}}]"
    return text.replace("-", "−")
