"""The figure of the trainings. The function draws the table of its name."""

import pandas as pd
from matplotlib.figure import Figure

from answerlens.analysis import style

PANELS = {
    "accuracy": "True answer likelier",
    "over_random": "Lead over random layers",
    "text_loss_rise": "Rise in text loss (nats)",
}


def trained_layers(figure: Figure, table: pd.DataFrame) -> None:
    means, seeds = table[table["seed"].isna()], table[table["seed"].notna()]
    places = {name: place for place, name in enumerate(means["layers"])}
    grid = style.panels(figure, 1, len(PANELS), 2.4, y="Trained layers", sharey=True)[0]
    for axes, (column, label) in zip(grid, PANELS.items(), strict=True):
        colours = [style.BLUE if name == "weak" else style.BLACK for name in places]
        ends = means[f"{column}_low"], means[f"{column}_high"]
        axes.hlines(range(len(places)), *ends, colors=colours)
        axes.scatter(means[column], range(len(places)), 14, colours, zorder=3)
        axes.axvline(0.5 if column == "accuracy" else 0, color=style.GREY, lw=0.5)
        axes.set_xlabel(label)
        axes.locator_params("x", nbins=3)
    trained = seeds[seeds["layers"] != "none"]
    rings = {"facecolors": "none", "edgecolors": style.GREY, "linewidths": 0.6}
    grid[0].scatter(trained["accuracy"], trained["layers"].map(places) + 0.25, 9, **rings)
    grid[0].set_yticks(range(len(places)), places)
    grid[0].invert_yaxis()
    intervals = style.with_intervals(
        means, "passages" + " and seeds" * (len(trained) > len(places)), "accuracy_low"
    )
    style.title(figure, table, f"held-out questions after training, {intervals}")
