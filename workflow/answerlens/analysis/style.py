"""One look for all figures. Colours are Okabe and Ito's, which colour-blind readers tell apart."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import setp
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY, BLACK = "#CC79A7", "#56B4E9", "#777777", "#000000"
CYCLE = (BLUE, RED, GREEN, PURPLE, ORANGE, SKY, BLACK)

LENS_DASHES = {"logit": "-", "tuned": "--"}
OUTDATED = "An earlier method made these numbers. Run the workflow to bring them up to date."

WIDTH = 7.0  # inches: a full page's text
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
}


def panels(
    figure: Figure, rows: int, columns: int, height: float, x: str = "", y: str = "", **sharing: Any
) -> np.ndarray:
    """A grid [rows, columns] of axes, with the label `x` under its last row and `y` beside its
    first column. `height` is the whole figure's, in inches."""
    figure.set_figheight(height)
    grid = figure.subplots(rows, columns, squeeze=False, **sharing)
    setp(grid[-1], xlabel=x)
    setp(grid[:, 0], ylabel=y)
    return grid


def title(figure: Figure, table: pd.DataFrame, text: str, newest: str = "model") -> None:
    """Sets the figure's title, which calls a table old if it lacks the column `newest`."""
    models = table["model"].unique()
    whose = f"{models[0]}: " if len(models) == 1 else ""
    lines = [whose + text] + [OUTDATED] * (newest not in table)
    figure.suptitle("\n".join(textwrap.fill(ln, int(13 * figure.get_figwidth())) for ln in lines))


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


def heatmap(axes: Axes, grid: pd.DataFrame, **colours: Any) -> AxesImage:
    """Draws a grid whose columns are evenly spaced layers, and whose index labels the rows."""
    layers = grid.columns.to_numpy(float)
    half = (layers[1] - layers[0]) / 2 if len(layers) > 1 else 0.5
    extent = (layers[0] - half, layers[-1] + half, len(grid) - 0.5, -0.5)
    image = axes.imshow(grid, aspect="auto", interpolation="nearest", extent=extent, **colours)
    axes.set_yticks(range(len(grid)), grid.index)
    axes.tick_params(axis="y", length=0)
    whole_ticks(axes)
    return image


def rank_axis(axes: Axes, worst: float) -> None:
    axes.set(yscale="log", ylim=(2 * worst, 0.7))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_minor_formatter("")


def whole_ticks(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def legend(figure: Figure, every: Iterable[Axes], columns: int = 4) -> None:
    """Puts one legend below the panels, with each label once."""
    entries = {
        label: handle
        for axes in every
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    fitting = max(1, round(columns * figure.get_figwidth() / WIDTH))
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=fitting)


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
