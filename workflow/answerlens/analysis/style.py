"""One look for all figures. Colours are Okabe and Ito's, which colour-blind readers tell apart."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY, BLACK = "#CC79A7", "#56B4E9", "#777777", "#000000"
CYCLE = (BLUE, RED, GREEN, PURPLE, ORANGE, SKY, BLACK)

LENS_DASHES = {"logit": "-", "tuned": "--"}
OUTDATED = "An earlier method made these numbers. Run the workflow to bring them up to date."

WIDTH = 7.0  # inches: a full page's text
NARROW = 5.0  # inches: a figure that is less wide is laid out for one column of a page
RC: dict[Any, Any] = {
    "font.family": "DejaVu Sans",  # comes with matplotlib, and has Cyrillic
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.titlesize": 9,
    "figure.labelsize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "text.parse_math": False,  # a dollar sign in an answer is a dollar sign
    "savefig.dpi": 200,
    "pdf.fonttype": 42,
    "svg.hashsalt": "answerlens",  # or the same figure would differ from run to run
}


def rc(width: float) -> dict[Any, Any]:
    """matplotlib's settings for a figure of this width. One column's has smaller text."""
    sizes = (key for key in RC if key.endswith("size"))
    return RC | {key: RC[key] - 1 for key in sizes if width < NARROW}


def is_narrow(figure: Figure) -> bool:
    return figure.get_figwidth() < NARROW


def panels(
    figure: Figure, rows: int, columns: int, height: float, x: str = "", y: str = "", **sharing: Any
) -> np.ndarray:
    """A grid [rows, columns] of axes, with the label `x` under its last row and `y` beside its
    first column. `height` is the whole figure's, in inches. In a narrow figure, a grid with three
    columns or more is drawn with those as its rows."""
    if is_narrow(figure) and columns > max(rows, 2):
        swap = {"row": "col", "col": "row"}
        sharing = {key: swap.get(value, value) for key, value in sharing.items()}
        figure.set_figheight(0.6 * height * columns / rows**0.5)
        return _labelled(figure.subplots(columns, rows, squeeze=False, **sharing), x, y).T
    figure.set_figheight(height)
    return _labelled(figure.subplots(rows, columns, squeeze=False, **sharing), x, y)


def _labelled(grid: np.ndarray, x: str, y: str) -> np.ndarray:
    for axes in grid[-1]:
        axes.set_xlabel(x)
    for axes in grid[:, 0]:
        axes.set_ylabel(y)
    return grid


def title(figure: Figure, table: pd.DataFrame, text: str, newest: str = "model") -> None:
    """Sets the figure's title, which calls a table old if it lacks the column `newest`."""
    models = table["model"].unique()
    whose = f"{models[0]}: " if len(models) == 1 else ""
    lines = [whose + text] + [OUTDATED] * (newest not in table)
    figure.suptitle("\n".join(wrapped(figure, line) for line in lines))


def wrapped(figure: Figure, text: str) -> str:
    """A text in lines that fit the figure's width."""
    return textwrap.fill(text, int(13 * figure.get_figwidth()), break_on_hyphens=False)


def counted(count: float, noun: str) -> str:
    return f"{count:g} {noun}" + "s" * int(count != 1)


def with_intervals(table: pd.DataFrame, unit: str, low: str = "low") -> str:
    """The end of a title, which promises only the intervals that are drawn."""
    drawn = table[low].notna()
    if not drawn.any():
        return f"with too few {unit} for intervals"
    return f"with 95% intervals over {unit}" + " where there are enough" * (not drawn.all())


def band(axes: Axes, table: pd.DataFrame, x: str = "layer", **line: Any) -> None:
    """Draws a table's `mean` as a line, inside its interval from `low` to `high`."""
    [drawn] = axes.plot(table[x], table["mean"], **line)
    axes.fill_between(
        table[x], table["low"], table["high"], color=drawn.get_color(), alpha=0.18, lw=0
    )
    if x == "layer":
        whole_ticks(axes)


def heatmap(axes: Axes, grid: pd.DataFrame, **colours: Any) -> Collection:
    """Draws a grid whose columns are layers and whose index labels the rows. Row i starts at i."""
    import seaborn  # which takes a second, and most that import this module draw no heatmap

    labels = {"xlabel": axes.get_xlabel(), "ylabel": axes.get_ylabel()}
    # As vectors, many cells make a large file, with seams between them.
    plain = {"cbar": False, "xticklabels": False, "yticklabels": False, "rasterized": True}
    seaborn.heatmap(grid, ax=axes, **plain, **colours)
    layers = grid.columns.to_numpy(float)
    ticks = MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]).tick_values(0, layers[-1])
    ticks = [tick for tick in ticks if layers[0] <= tick <= layers[-1]]
    axes.set_xticks(
        np.interp(ticks, layers, np.arange(len(layers)) + 0.5), map("{:g}".format, ticks)
    )
    axes.set_yticks(np.arange(len(grid)) + 0.5, grid.index, rotation=0)
    axes.tick_params(axis="y", length=0)
    axes.set(**labels)
    return axes.collections[-1]


def colour_bar(figure: Figure, cells: Collection, label: str, **options: Any) -> None:
    """One scale for all of the figure's heatmaps: beside them, or below those of a narrow one."""
    side = "bottom" if is_narrow(figure) else "right"
    figure.colorbar(
        cells, ax=figure.axes, label=label, location=side, aspect=25, pad=0.02, **options
    )


def rank_axis(axes: Axes, worst: float) -> None:
    axes.set(yscale="log", ylim=(2 * worst, 0.7))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_minor_formatter("")


def whole_ticks(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def legend(figure: Figure, every: Iterable[Axes], columns: int = 4) -> None:
    """Puts one legend below the panels, with each label once, in as many `columns` as fit."""
    entries = {
        label: handle
        for axes in every
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    for fitting in range(max(1, columns), 0, -1):
        drawn = figure.legend(
            entries.values(), list(entries), loc="outside lower center", ncols=fitting
        )
        if fitting == 1 or drawn.get_window_extent().width < 0.98 * figure.bbox.width:
            break
        drawn.remove()


def model_lines(models: Sequence[str]) -> dict[str, dict[str, str]]:
    """A colour for each model, and another dash once the colours are used up."""
    dashes = ("-", "--", ":", "-.")
    return {
        model: {"color": CYCLE[colour], "linestyle": dashes[lap % len(dashes)], "label": model}
        for number, model in enumerate(models)
        for lap, colour in [divmod(number, len(CYCLE))]
    }


def one_line(text: str, length: int) -> str:
    text = text.replace("\n", "↵")
    text = "".join(mark if mark.isprintable() else " " for mark in text)
    return text if len(text) <= length else text[: length - 1] + "…"
