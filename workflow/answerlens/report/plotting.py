"""Drawing a figure from its own table, and from nothing else."""

import textwrap
from collections.abc import Callable
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from answerlens.analysis import style
from answerlens.io.files import writing
from answerlens.io.tables import read_table
from answerlens.studies import STUDIES

Drawing = Callable[[Figure, pd.DataFrame], None]


def plot(study: str, table_path: str | Path, path: str | Path, width: float = style.WIDTH) -> None:
    """Draws the study's figure that has the name of the table's file."""
    drawing = STUDIES[study].function("figures", Path(table_path).stem)
    draw(drawing, read_table(table_path), path, width)


def draw(
    drawing: Drawing, table: pd.DataFrame, path: str | Path, width: float = style.WIDTH
) -> None:
    """Draws a table and its notes. The suffix of `path` gives the format."""
    notes = []
    if "note" in table:
        noted = table["note"] != ""
        notes, table = (table["model"] + ": " + table["note"])[noted].tolist(), table[~noted]
    notes = [textwrap.fill(note, int(13 * width)) for note in notes]
    with matplotlib.rc_context(style.RC):
        figure = Figure(figsize=(width, 1.2), layout="constrained")
        if len(table):
            drawing(figure, table)
            if notes:
                figure.suptitle("\n".join([figure.get_suptitle(), *notes]))
        else:
            figure.text(
                0.5,
                0.5,
                "\n".join(["There is nothing to draw.", *notes]),
                ha="center",
                va="center",
            )
        with writing(path) as partial:
            figure.savefig(partial)
