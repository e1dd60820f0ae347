"""Tables as people read them, on the page and in LaTeX: rounded, with intervals in their cells."""

from pathlib import Path

import pandas as pd

from answerlens.framework.declared import Table
from answerlens.framework.evidence import formatted
from answerlens.io.files import writing
from answerlens.io.tables import TEXT_COLUMNS

LATEX_ESCAPES = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"−": "$-$", "<": "$<$", ">": "$>$", "“": "``", "”": "''"}
)


def display(table: pd.DataFrame, declared: Table) -> pd.DataFrame:
    """A table with every cell as text, and without the rows that hold only a note."""
    if "note" in table:
        numbers = table.select_dtypes("number")
        table = table[(table["note"] == "") | numbers.notna().any(axis=1)].drop(columns="note")
    columns = ["model", *declared.headline] if declared.headline else table
    rows = table.to_dict("records")
    return pd.DataFrame(
        {
            column: [_cell(row, column, _layout(table[column])) for row in rows]
            for column in columns
            if column in table and not column.endswith(("_low", "_high"))
        }
    )


def _layout(column: pd.Series) -> str:
    if column.name in TEXT_COLUMNS or not pd.api.types.is_numeric_dtype(column):
        return ""
    if column.name == "p" or column.name.endswith("_p"):
        return ".2g"
    if (column.dropna() % 1 == 0).all():
        return ".0f"
    return ".4f" if column.name.endswith(("gap", "own", "cross", "value")) else ".3f"


def _cell(row: dict, column: str, layout: str) -> str:
    if pd.isna(row[column]):
        return ""
    return formatted(row, column, layout) if layout else str(row[column])


def write_latex(table: pd.DataFrame, declared: Table, path: Path) -> None:
    """Writes a table for the booktabs package, with its caption less the first sentence."""

    def escaped(text: str) -> str:
        return text.translate(LATEX_ESCAPES)  # pandas escapes no caption, minus sign or <

    cells = display(table, declared).map(escaped).rename(columns=escaped).style.hide()
    cells.set_table_styles([{"selector": "small", "props": ":;"}])
    caption = escaped(declared.caption.split(". ", 1)[-1])
    with writing(path) as partial:
        cells.to_latex(partial, caption=caption, hrules=True, position_float="centering")
