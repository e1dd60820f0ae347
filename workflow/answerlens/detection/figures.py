"""The detectors' figures. Each function draws the table of its name."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from answerlens.analysis import style

DETECTORS = {
    "svm": ("svm: {}", style.ORANGE),
    "shortcut": ("shortcut: {}", style.GREY),
    "probe": ("linear probe", style.PURPLE),
    "answerlens": ("answerlens", style.BLACK),
}


def detector_roc(figure: Figure, table: pd.DataFrame) -> None:
    protocols = table["protocol"].unique()
    x, y = "Correct queries flagged", "Wrong queries flagged"
    grid = style.panels(figure, 1, len(protocols), 2.9, x, y, sharey=True)[0]
    for axes, protocol in zip(grid, protocols, strict=True):
        axes.plot([0, 1], [0, 1], color=style.GREY, lw=0.6, ls=":")
        for detector, own in table[table["protocol"] == protocol].groupby("detector", sort=False):
            name, colour = DETECTORS[detector]
            area = f"{own['auroc'].iloc[0]:.3f} " if "auroc" in own else ""
            label = area + name.format(own["features"].iloc[0].replace("_", " "))
            axes.plot([0, *own["false_alarms"]], [0, *own["caught"]], color=colour, label=label)
        axes.legend(loc="lower right", title="AUROC", fontsize=6, handlelength=1, labelspacing=0.2)
        axes.set_title(protocol.replace("_", " "))
    style.title(figure, table, "ROC curves on balanced queries of known facts", "auroc")


def detector_calibration(figure: Figure, table: pd.DataFrame) -> None:
    x, y = "Predicted probability of a hallucination", "Share that is wrong"
    curve, counts = style.panels(figure, 1, 2, 3.1, x, y, sharex=True)[0]
    draw_reliability(curve, table)
    starts = np.minimum(np.floor(table["predicted"] * 10), 9) / 10
    counts.bar(starts + 0.05, table["count"], 0.09, color=style.SKY)
    counts.set_ylabel("Queries")
    intervals = style.with_intervals(table, "subjects", "observed_low")
    style.title(figure, table, f"calibration on all graded queries, {intervals}")


def draw_reliability(axes: Axes, table: pd.DataFrame) -> None:
    """Observed against predicted rates, beside the diagonal on which they would agree."""
    axes.plot([0, 1], [0, 1], color=style.GREY, lw=0.6, ls=":")
    axes.plot(table["predicted"], table["observed"], "o-", color=style.BLACK, ms=3)
    axes.vlines(table["predicted"], table["observed_low"], table["observed_high"], style.BLACK)


def prompt_curves(figure: Figure, table: pd.DataFrame) -> None:
    prompts = list(table.groupby("row"))
    grid = style.panels(figure, len(prompts), 2, 0.7 + 1.5 * len(prompts), "Layer", sharex=True)
    for (left, right), (_, curves) in zip(grid, prompts, strict=True):
        for lens, own in curves.groupby("lens"):
            line = {"color": style.BLACK, "linestyle": style.LENS_DASHES[lens]}
            left.plot(own["layer"], own["prob"], label=f"{lens} lens", **line)
            right.plot(own["layer"], own["rank"], **line)
        left.set_title(style.one_line(curves["prompt"].iloc[0], 50), loc="left")
        left.set(ylabel="Probability", ylim=(0, 1))
        right.set_title(f"“{style.one_line(curves['token_text'].iloc[0], 30)}”", loc="left")
        right.set_ylabel("Rank")
        style.rank_axis(right, table["rank"].max())
        style.whole_ticks(right)
    style.title(figure, table, "the first generated token across layers")
    style.legend(figure, grid[0])
