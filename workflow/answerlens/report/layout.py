"""Tables as people read them, on the page and in LaTeX: rounded, with intervals in their cells."""

from collections.abc import Collection

import pandas as pd

from answerlens.framework.evidence import formatted, p_value
from answerlens.io.tables import TEXT_COLUMNS


def without_notes(table: pd.DataFrame) -> pd.DataFrame:
    """A table less its column of notes, and less the rows that hold only a note."""
    if "note" not in table:
        return table
    numbers = table.select_dtypes("number")
    return table[(table["note"] == "") | numbers.notna().any(axis=1)].drop(columns="note")


def display(table: pd.DataFrame, columns: Collection[str] = ()) -> pd.DataFrame:
    """These columns of a table, or else all that are not empty, with every cell as text."""
    table = without_notes(table)
    rows = table.to_dict("records")
    cells = {
        column: [_cell(row, column, layout) for row in rows]
        for column in columns or table
        if column in table and not column.endswith(("_low", "_high"))
        for layout in [_layout(table[column])]
    }
    return pd.DataFrame({name: own for name, own in cells.items() if any(own)}, table.index)


def text_columns(table: pd.DataFrame) -> list[str]:
    return [column for column in table if not _layout(table[column])]


def _layout(column: pd.Series) -> str:
    if column.name in TEXT_COLUMNS or not pd.api.types.is_numeric_dtype(column):
        return ""
    if column.name == "p" or column.name.endswith("_p"):
        return "p"
    if (column.dropna() % 1 == 0).all():
        return ".0f"
    if column.name.endswith("gap"):
        return "+.3g"
    if column.name.startswith(("over_", "lead")):
        return "+.3f"
    return ".4f" if column.name.endswith(("own", "cross", "value")) else ".3f"


def _cell(row: dict, column: str, layout: str) -> str:
    if pd.isna(row[column]):
        return ""
    if layout == "p":
        return p_value(row[column])
    return formatted(row, column, layout) if layout else str(row[column])
