"""Tables as people read them, on the page and in LaTeX: rounded, with intervals in their cells."""

from pathlib import Path

import pandas as pd

from answerlens.io.files import writing
from answerlens.io.tables import TEXT_COLUMNS
from answerlens.report.evidence import shown

HEADLINE_COLUMNS = {
    "table5_similarity": "variant true_own cross false_own shuffled_true_own shuffled_cross "
    "shuffled_false_own questions",
    "table6_tests": "variant group test p gap effect_size permutation_p",
    "controls": "condition rate lead questions",
    "table2_ranks": "queries kind top1 top5 pairs relations",
    "table3_detection": "protocol queries detector features accuracy auroc wrong_share tested",
}
LATEX_ESCAPES = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"−": "$-$", "<": "$<$", ">": "$>$", "“": "``", "”": "''"}
)


def display(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Every cell as text. Rows that hold only a note are left out."""
    if "note" in table:
        numbers = table.select_dtypes("number")
        table = table[(table["note"] == "") | numbers.notna().any(axis=1)].drop(columns="note")
    columns = ["model", *HEADLINE_COLUMNS[name].split()] if name in HEADLINE_COLUMNS else table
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
    return shown(row, column, layout) if layout else str(row[column])


def write_latex(table: pd.DataFrame, name: str, caption: str, path: str | Path) -> None:
    """For the booktabs package."""
    cells = display(table, name)

    def line(parts: pd.Index | pd.Series) -> str:
        return " & ".join(part.translate(LATEX_ESCAPES) for part in parts) + r" \\"

    lines = [
        r"\begin{table}\centering\small",
        r"\caption{" + caption.split(". ", 1)[1].translate(LATEX_ESCAPES) + "}",
        r"\begin{tabular}{" + "l" * cells.shape[1] + "}",
        r"\toprule",
        line(cells.columns),
        r"\midrule",
        *(line(row) for _, row in cells.iterrows()),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    with writing(path) as partial:
        partial.write_text("\n".join(lines) + "\n", encoding="utf-8")
