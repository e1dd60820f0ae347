"""Two models' curves by layer, with their paired difference beside each."""

import textwrap

import pandas as pd
from matplotlib.figure import Figure

from answerlens.analysis import style

LINES = {
    "first": {"color": style.BLUE},
    "second": {"color": style.RED, "linestyle": "--"},
    "difference": {"color": style.BLACK},
}


def layer_curves(figure: Figure, table: pd.DataFrame) -> None:
    """A row for each curve. Models of unequal depth share an axis of relative depth."""
    curves = table.groupby(["study", "curve"], sort=False)
    paired = table.groupby("study")["series"].nunique() == len(LINES)
    grid = style.panels(figure, len(curves), 1 + paired.any(), 0.5 + 1.5 * len(curves))
    for row, ((study, name), own) in zip(grid, curves, strict=True):
        x = "layer" if paired[study] else "relative_depth"
        for (series, model), line in own.groupby(["series", "model"], sort=False):
            axes = row[int(series == "difference")]
            style.band(axes, line, x, label=model, **LINES[series])
            axes.set_xlabel(x.replace("_", " ").capitalize())
        which, _, measure = name.rpartition(": ")
        row[0].set_title(", ".join(filter(None, [study, which, f"n = {own['items'].iloc[0]}"])))
        row[0].set_ylabel(textwrap.fill(measure.capitalize(), 18))
        for axes in row[1:]:
            axes.axhline(0, color=style.GREY, linewidth=0.6, zorder=0)
            axes.set(title="Paired difference, with its 95% interval", visible=paired[study])
    style.legend(figure, grid.flat, 2)
