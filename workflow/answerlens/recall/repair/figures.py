"""The figures on repair. Each function draws the table of its name."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from answerlens.analysis import style

DECODERS = {
    "greedy": ("Greedy", style.BLACK),
    "dola": ("DoLa", style.PURPLE),
    "no_function_words": ("No function words", style.GREY),
    "less_prior": ("No function words, less prior", style.ORANGE),
    "answerlens": ("Lens decoder", style.BLUE),
    "gated": ("Lens decoder, gated", style.SKY),
}
QUERIES = {
    "all": "All queries",
    "known": "Known facts",
    "known_elsewhere": "Known elsewhere",
    "direct": "Direct queries",
}


def repair_gains(figure: Figure, table: pd.DataFrame) -> None:
    sets = table[table["decoder"] != "greedy"].groupby("queries", sort=False)
    grid = style.panels(figure, 1, len(sets), 2.8, "% of queries", sharex=True, sharey=True)
    for axes, (queries, own) in zip(grid[0], sets, strict=True):
        names = [DECODERS[decoder][0] for decoder in own["decoder"]]
        places = np.arange(len(own))
        shares = own[["fixed", "broken"]].div(own["tested"], axis=0) * 100
        axes.barh(places, shares["fixed"], 0.6, color=style.GREEN, alpha=0.45, label="Fixed")
        axes.barh(places, -shares["broken"], 0.6, color=style.RED, alpha=0.45, label="Broken")
        axes.hlines(places, 100 * own["over_greedy_low"], 100 * own["over_greedy_high"], "black")
        axes.plot(100 * own["over_greedy"], places, "o", color="black", ms=2.5, label="Net")
        axes.axvline(0, color=style.GREY, lw=0.6)
        axes.set_yticks(places, names)
        axes.set_title(f"{QUERIES[str(queries)]}\n{own['tested'].iloc[0]:,.0f} queries")
    grid[0, 0].invert_yaxis()
    intervals = style.with_intervals(table, "subjects", "over_greedy_low")
    style.title(figure, table, f"greedy's answers that each decoder fixes and breaks, {intervals}")
    style.legend(figure, grid.flat)


def repair_tuning(figure: Figure, table: pd.DataFrame) -> None:
    axes = style.panels(figure, 1, 1, 3.2, "Layer", "First tokens that are right")[0, 0]
    for (decoder, adds), own in table.groupby(["decoder", table["weight"] > 0], sort=False):
        name, colour = DECODERS[decoder]
        if decoder == "answerlens":
            name = f"{name}, {'adding' if adds else 'subtracting'} the layer"
        if decoder in ("answerlens", "dola"):
            own, dashes = own.sort_values("layer"), "-" if adds or decoder == "dola" else "--"
            axes.plot(own["layer"], own["accuracy"], dashes, color=colour, label=name)
            chosen = own[own["chosen"] == 1]
            axes.plot(chosen["layer"], chosen["accuracy"], "o", color=colour, ms=4)
        else:
            dots = (3 * (decoder == "less_prior"), (3, 3))  # two that coincide then both show
            axes.axhline(own["accuracy"].iloc[0], color=colour, ls=dots, label=name)
    axes.yaxis.set_major_formatter("{x:.0%}")
    style.whole_ticks(axes)
    lens = table["lens"].iloc[0]
    style.title(figure, table, f"the choice of a layer on training subjects, by the {lens} lens")
    style.legend(figure, [axes], columns=3)
