"""Drawing a figure from its own table, and from nothing else."""

import textwrap
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.text import Text

from answerlens.analysis import style
from answerlens.io.files import writing
from answerlens.io.tables import read_table
from answerlens.studies import STUDIES

Drawing = Callable[[Figure, pd.DataFrame], None]


def plot(
    study: str, table_path: str | Path, *paths: str | Path, width: float = style.WIDTH
) -> None:
    """Draws the study's figure that has the name of the table's file."""
    drawing = STUDIES[study].function("figures", Path(table_path).stem)
    draw(drawing, read_table(table_path), *paths, width=width)


def draw(
    drawing: Drawing, table: pd.DataFrame, *paths: str | Path, width: float = style.WIDTH
) -> None:
    """Draws a table once, and saves it in the format of each path's suffix. A PDF or an SVG is for
    a paper, so its title is only in its metadata."""
    with matplotlib.rc_context(style.rc(width)):
        figure = figure_of(drawing, table, width)
        title = figure.get_suptitle()
        words = " ".join(title.split())
        metadata = {".svg": {"Description": words, "Date": None}, ".pdf": {"Subject": words}}
        for path in map(Path, paths):
            warning = style.OUTDATED * (style.OUTDATED in words)
            shown = style.wrapped(figure, warning) if path.suffix in metadata else title
            figure.suptitle(shown, in_layout=bool(shown))
            with writing(path) as partial:
                figure.savefig(partial, metadata=metadata.get(path.suffix))


def figure_of(drawing: Drawing, table: pd.DataFrame, width: float) -> Figure:
    """The figure of a table's rows, or its notes if it has nothing else. Needs `style.rc`."""
    figure = Figure(figsize=(width, 1.2), layout="constrained")
    noted = table.get("note", pd.Series("", table.index)) != ""
    if noted.all():
        notes = (style.wrapped(figure, f"{row.model}: {row.note}") for row in table.itertuples())
        words = "\n".join(["There is nothing to draw.", *notes])
        figure.set_figheight(0.6 + 0.15 * words.count("\n"))
        figure.text(0.5, 0.5, words, ha="center", va="center")
        return figure
    drawing(figure, table[~noted])
    if style.is_narrow(figure):
        _fit_labels(figure)
    return figure


def _fit_labels(figure: Figure) -> None:
    """Wraps each title and label to the size of its panel, and slants ticks that would touch."""
    figure.draw_without_rendering()
    for axes in figure.axes:
        _wrap(axes.title, axes.bbox.width, "width")
        _wrap(axes.xaxis.label, axes.bbox.width, "width")
        _wrap(axes.yaxis.label, axes.bbox.height, "height")
        boxes = [label.get_window_extent().padded(1) for label in axes.get_xticklabels()]
        if any(one.overlaps(other) for one, other in pairwise(boxes)):
            axes.tick_params(axis="x", labelrotation=45, labelrotation_mode="xtick")


def _wrap(label: Text, room: float, side: str) -> None:
    if (size := getattr(label.get_window_extent(), side)) > room:
        longest = max(map(len, label.get_text().splitlines()))
        length = max(8, int(0.95 * longest * room / size))
        label.set_text(textwrap.fill(label.get_text(), length, break_long_words=False))
