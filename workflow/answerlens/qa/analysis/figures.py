"""The study's figures. Each function draws the table of its name."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from answerlens.analysis import style
from answerlens.detection import figures as shared

KINDS = {
    "answerlens": style.BLACK,
    "uncertainty": style.BLUE,
    "sampled": style.GREEN,
    "lens": style.ORANGE,
    "probe": style.PURPLE,
    "shortcut": style.GREY,
}
OUTCOMES = {"correct": style.BLUE, "wrong": style.RED}
MEASURES = {"probability": "Mean probability", "first": "Share in which it comes first"}
ACROSS = 3  # panels in a row


def span_curves(figure: Figure, table: pd.DataFrame) -> None:
    grid = style.panels(figure, 1, 2, 2.9, "Layer", sharey=True)[0]
    for axes, (measure, label) in zip(grid, MEASURES.items(), strict=True):
        for outcome, own in table[table["measure"] == measure].groupby("outcome"):
            style.band(axes, own, color=OUTCOMES[outcome], label=f"{outcome} answers")
        axes.set(ylabel=label, ylim=(0, 1.02))
    intervals = style.with_intervals(table, "questions")
    style.title(figure, table, f"the logit lens on the span's first token, {intervals}")
    style.legend(figure, grid)


def detectors(figure: Figure, table: pd.DataFrame) -> None:
    names = list(table["detector"].unique())
    for axes, own in _by_file(figure, table, 0.17 * len(names) + 0.5, "AUROC", ""):
        axes.axvline(0.5, color=style.GREY, lw=0.6, ls=":")
        for kind, rows in own.groupby("kind", sort=False):
            places = rows["detector"].map(names.index)
            axes.hlines(places, rows["auroc_low"], rows["auroc_high"], KINDS[kind])
            axes.plot(rows["auroc"], places, "o", ms=3.5, color=KINDS[kind], label=kind)
        axes.set_yticks(range(len(names)), list(map(_label, names)))
        axes.set(ylim=(len(names) - 0.5, -0.5))
    _finish(figure, table, "telling wrong answers from correct ones", "auroc_low")


def abstention(figure: Figure, table: pd.DataFrame) -> None:
    others = iter(style.CYCLE[:-1] * 3)
    names = table["detector"].unique()
    colours = {name: KINDS.get(name) or next(others) for name in names}
    x, y = "Share of questions answered", "Share of those that are correct"
    for axes, own in _by_file(figure, table, 2.4, x, y):
        for name, rows in own.groupby("detector", sort=False):
            line = rows.rename(
                columns=lambda c: c.replace("accuracy_", "").replace("accuracy", "mean")
            )
            style.band(axes, line, "answered", color=colours[name], label=_label(name))
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
    _finish(figure, table, "answering only the surest questions", "accuracy_low")


def detector_calibration(figure: Figure, table: pd.DataFrame) -> None:
    x, y = "Predicted probability", "Share that is wrong"
    for axes, own in _by_file(figure, table, 2.4, x, y):
        shares = own["count"] / own["count"].sum()
        starts = (own["predicted"] * 10).floordiv(1).clip(upper=9) / 10
        axes.bar(
            starts + 0.05, shares, 0.09, color=style.SKY, alpha=0.5, label="share of the answers"
        )
        shared.draw_reliability(axes, own)
    _finish(figure, table, "calibration", "observed_low")


def _label(detector: str) -> str:
    return "P(True)" if detector == "p_true" else detector.replace("_", " ")


def _by_file(
    figure: Figure, table: pd.DataFrame, height: float, x: str, y: str
) -> Iterator[tuple[Axes, Any]]:
    """A panel for each file, with its rows."""
    files = list(table.groupby(["data", "protocol"], sort=False))
    columns = 1 if style.is_narrow(figure) else min(ACROSS, len(files))
    rows = -(-len(files) // columns)
    grid = style.panels(figure, rows, columns, 0.7 + rows * height, x, y, sharex=True, sharey=True)
    for axes in grid.flat[len(files) :]:
        axes.remove()
    for axes, ((data, protocol), own) in zip(grid.flat, files, strict=False):
        axes.set_title(f"{style.one_line(data, 24)}, {protocol.replace('_', ' ')}")
        yield axes, own


def _finish(figure: Figure, table: pd.DataFrame, title: str, low: str) -> None:
    style.title(figure, table, f"{title}, {style.with_intervals(table, 'questions', low)}")
    style.legend(figure, figure.axes, 6)
