"""The probes' figures. Each function draws the table of its name."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from answerlens.analysis import style
from answerlens.subspaces.analysis.figures import GROUP_COLOURS, SERIES

PANELS = {
    ("questions", "held_out"): "Held-out answers",
    ("statements", "held_out"): "New statements",
    ("statements", "new_topics"): "New topics",
    ("statements", "negated"): "From affirmative to negated",
}
LINES = {
    "logistic": ("logistic", style.BLACK, "-"),
    "mass_mean": ("mass-mean", style.GREEN, "-"),
    "wording": SERIES["wording"],
    "random_weights": SERIES["random_weights"],
    "shuffled": ("control: shuffled labels", style.ORANGE, "--"),
}


def _panels(
    figure: Figure, table: pd.DataFrame, x: str, y: str, **sharing: bool
) -> Iterator[tuple[Axes, pd.DataFrame]]:
    """A panel for each protocol that has results, with its rows."""
    parts = dict(list(table.groupby(["data", "protocol"], sort=False)))
    rows, columns = (2, 2) if len(parts) == 4 else (1, len(parts))
    grid = style.panels(figure, rows, columns, 1.1 + 1.8 * rows, x, y, **sharing)
    for axes, (names, own) in zip(grid.flat, parts.items(), strict=True):
        axes.set_title(PANELS[names])
        yield axes, own
    style.legend(figure, grid.flat, 3)


def probe_accuracy(figure: Figure, table: pd.DataFrame) -> None:
    for axes, own in _panels(figure, table, "Layer", "Balanced accuracy", sharey=True):
        axes.axhline(0.5, color=style.GREY, lw=0.5)
        for probe, curve in own.groupby("probe", sort=False):
            label, colour, dash = LINES[str(probe)]
            style.band(axes, curve, label=label, color=colour, linestyle=dash)
    intervals = style.with_intervals(table, " or ".join(table["unit"].unique() + "s"))
    style.title(figure, table, f"probes on held-out texts, {intervals}")


def probe_direction(figure: Figure, table: pd.DataFrame) -> None:
    for axes, own in _panels(figure, table, "The probe's log-odds of true", "Share of texts"):
        axes.axvline(0, color=style.GREY, lw=0.5)
        for group, bins in own.groupby("group", sort=False):
            edges, colour = [*bins["left"], bins["right"].iloc[-1]], GROUP_COLOURS[str(group)]
            axes.stairs(
                bins["share"], edges, label=group, fill=True, fc=(colour, 0.25), ec=colour, lw=1
            )
    style.title(figure, table, "held-out texts along the logistic probe's direction")
