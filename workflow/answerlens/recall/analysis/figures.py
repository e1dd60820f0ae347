"""The study's figures. Each function draws the table of its name."""

import math
from collections.abc import Callable

import pandas as pd
from matplotlib.colors import LinearSegmentedColormap, SymLogNorm
from matplotlib.figure import Figure

from answerlens.analysis import style
from answerlens.detection.figures import detector_calibration, detector_roc  # noqa: F401

KINDS = {"suc": ("Suc.", style.BLUE), "fail": ("Fail.", style.GREEN), "hal": ("Hal.", style.RED)}
MODULES = {"attention": ("Attention", style.ORANGE), "mlp": ("MLP", style.PURPLE)}


def _example(
    figure: Figure, table: pd.DataFrame, heading: str, finding: Callable[[pd.DataFrame], str]
) -> None:
    """Draws one pair. Each panel's title is the `finding` in its own curves, and so fits them."""
    lenses = table["lens"].unique()
    grid = style.panels(
        figure, 2, len(lenses), 4.4, "Layer", "Probability", sharex=True, sharey="row"
    )
    for (above, below), lens in zip(grid.T, lenses, strict=True):
        for kind, (name, colour) in KINDS.items():
            own = table[(table["lens"] == lens) & (table["kind"] == kind)]
            token, prompt, generation = own[["token_text", "prompt", "generation"]].iloc[0]
            text = f"{name} “{token.strip(' ')}” in: {prompt} →{generation}"
            label = style.one_line(text, int(15 * figure.get_figwidth()))
            above.plot(own["layer"], own["prob"], color=colour, label=label)
            below.plot(own["layer"], own["rank"], color=colour)
        above.set_title(f"{lens.capitalize()} lens\n{finding(table[table['lens'] == lens])}")
        style.rank_axis(below, table["rank"].max())
        style.whole_ticks(below)
    grid[1, 0].set_ylabel("Rank")
    style.title(figure, table, f"{heading} ({table['subject'].iloc[0]})")
    style.legend(figure, grid.flat, columns=0)


def fig2_never_surfaces(figure: Figure, table: pd.DataFrame) -> None:
    def best_rank(curves: pd.DataFrame) -> str:
        return f"Fail. at best has rank {curves['rank'][curves['kind'] == 'fail'].min():,.0f}"

    _example(figure, table, "does the Fail. token surface?", best_rank)


def fig3_suppressed(figure: Figure, table: pd.DataFrame) -> None:
    def losses(curves: pd.DataFrame) -> str:
        by_kind = curves[curves["layer"] > 0].groupby("kind")["prob"]
        lost = by_kind.max() - by_kind.last()
        return f"From its peak Fail. loses {lost['fail']:.2f}, Suc. {lost['suc']:.2f}"

    _example(figure, table, "is the Fail. token suppressed?", losses)


def _relation_labels(table: pd.DataFrame, between: str) -> pd.Series:
    names = (table["relation"] + " " + table["relation_name"]).map(
        lambda name: style.one_line(name.strip(), 22)
    )
    names = names.where(table["relation"] != "all", "Mean of relations")
    return names + between + table["pairs"].map(lambda count: f"({style.counted(count, 'pair')})")


def fig4_ranks(figure: Figure, table: pd.DataFrame) -> None:
    table = table.assign(label=_relation_labels(table, " "))
    labels = table["label"].unique()
    grid = style.panels(figure, 2, 3, 1.7 + 0.26 * len(labels), "Layer", sharex=True, sharey=True)
    for row, (top, shares) in zip(grid, table.groupby("top"), strict=True):
        for axes, (kind, (name, _)) in zip(row, KINDS.items(), strict=True):
            own = shares[shares["kind"] == kind].pivot(
                index="label", columns="layer", values="share"
            )
            image = style.heatmap(axes, own.loc[labels], cmap="viridis", vmin=0, vmax=1)
            axes.set_title(f"{name} in the top {top:g}")
    style.colour_bar(figure, image, "Share of pairs")
    style.title(figure, table, "ranks under the logit lens")


def fig5_mean_curves(figure: Figure, table: pd.DataFrame) -> None:
    relations = list(table.assign(label=_relation_labels(table, "\n")).groupby("label", sort=False))
    across = int(figure.get_figwidth() / (1.3 if len(relations) > 12 else 1.7))
    columns = min(len(relations), 2 if style.is_narrow(figure) else across)
    rows = math.ceil(len(relations) / columns)
    grid = style.panels(figure, rows, columns, 1.2 + 1.35 * rows, sharey=True).ravel()
    for index, (axes, (label, curves)) in enumerate(zip(grid, relations, strict=False)):
        for (kind, lens), own in curves.groupby(["kind", "lens"], sort=False):
            name, colour = KINDS[kind]
            line = {
                "color": colour,
                "linestyle": style.LENS_DASHES[lens],
                "label": f"{name}, {lens} lens",
            }
            style.band(axes, own, lw=1, **line)
        axes.set_title(label, fontsize=7)
        axes.set(ylim=(0, 1), ylabel="" if index % columns else "Probability")
        axes.set_xlabel("Layer" if index >= len(relations) - columns else "")
    for axes in grid[len(relations) :]:
        axes.remove()
    queries, intervals = table["queries"].iloc[0], style.with_intervals(table, "facts")
    style.title(figure, table, f"mean curves of {queries} queries, {intervals}", "relations")
    style.legend(
        figure, grid[:1], columns=table["lens"].nunique() if table["lens"].nunique() > 1 else 3
    )


fig5_mean_curves_direct = fig5_mean_curves


def fig6_modules(figure: Figure, table: pd.DataFrame) -> None:
    grid = style.panels(figure, 1, 3, 2.7, "Layer", "Added to the centred logit", sharey=True)[0]
    for axes, (kind, (name, _)) in zip(grid, KINDS.items(), strict=True):
        axes.axhline(0, color=style.GREY, lw=0.6)
        for module, (label, colour) in MODULES.items():
            own = table[(table["kind"] == kind) & (table["module"] == module)]
            style.band(axes, own, label=label, color=colour)
        axes.set_title(name)
    intervals = style.with_intervals(table, "facts")
    style.title(
        figure, table, f"modules in {style.counted(table['pairs'].max(), 'pair')}, {intervals}"
    )
    style.legend(figure, grid)


def fig7_ablation(figure: Figure, table: pd.DataFrame) -> None:
    grid = style.panels(figure, 2, 3, 3.8, "Layer", sharex=True, sharey=True)
    groups, sizes = table["group"].unique(), table.groupby("group")["pairs"].min()
    # Ablating the first layers wrecks any answer. On a linear scale the rest would have no colour.
    scale = SymLogNorm(0.01, vmin=-1, vmax=1)
    for row, (module, (module_name, _)) in zip(grid, MODULES.items(), strict=True):
        for axes, (kind, (name, _)) in zip(row, KINDS.items(), strict=True):
            own = table[(table["kind"] == kind) & (table["module"] == module)]
            cells = own.pivot(index="group", columns="layer", values="effect").reindex(groups)
            cells.index = [f"{group} ({sizes[group]:g})" for group in groups]
            axes.set_facecolor("#cccccc")  # shows where no query has the group
            image = style.heatmap(axes, cells, cmap="RdBu", norm=scale)
            axes.set_title(f"{name}, {module_name}")
    ticks = {"ticks": [-1, -0.1, -0.01, 0, 0.01, 0.1, 1], "format": "{x:g}"}
    style.colour_bar(figure, image, "Clean minus ablated probability", **ticks)
    figure.supylabel("Position (fewest pairs in a panel)")
    style.title(figure, table, "zeroing one module at one position")


def fig8_mixing(figure: Figure, table: pd.DataFrame) -> None:
    axes = style.panels(
        figure, 1, 1, 3.2, "Layer", f"Mean probability, {table['lens'].iloc[0]} lens"
    )[0, 0]
    blend = LinearSegmentedColormap.from_list("", [KINDS["hal"][1], "#bbbbbb", KINDS["suc"][1]])
    for share, own in table.groupby("share"):
        dash, source = {0: ("-", "Hal."), 1: ("-", "Suc.")}.get(share, (":", "a blend"))
        label = f"{share:.0%} correct ({source})"
        axes.plot(own["layer"], own["mean"], dash, color=blend(float(share)), label=label)
    style.whole_ticks(axes)
    style.title(figure, table, f"the output token in {_relation_labels(table, ' ').iloc[0]}")
    style.legend(figure, [axes], columns=3)


def fig9_popularity(figure: Figure, table: pd.DataFrame) -> None:
    axes = style.panels(figure, 1, 1, 2.8)[0, 0]
    labels = [
        f"{name}\n({style.counted(count, 'fact')})"
        for name, count in zip(table["bin"], table["facts"], strict=True)
    ]
    axes.bar(labels, table["mean"], 0.6, color=style.SKY)
    axes.vlines(labels, table["low"], table["high"], color=style.BLACK)
    axes.set(xlabel=f"The subject's {table['source'].iloc[0]}", ylabel="Share of correct queries")
    style.title(figure, table, f"facts by popularity, {style.with_intervals(table, 'subjects')}")


def mean_curves(figure: Figure, table: pd.DataFrame) -> None:
    lenses, lines = table["lens"].unique(), style.model_lines(table["model"].unique())
    size = (len(lenses), 3, 1.1 + 1.6 * len(lenses))
    grid = style.panels(figure, *size, "Relative depth", "Probability", sharex=True, sharey=True)
    for row, lens in zip(grid, lenses, strict=True):
        for axes, (kind, (name, _)) in zip(row, KINDS.items(), strict=True):
            curves = table[(table["lens"] == lens) & (table["kind"] == kind)]
            for model, own in curves.groupby("model", sort=False):
                label = f"{model} ({style.counted(own['pairs'].iloc[0], 'pair')})"
                style.band(axes, own, "relative_depth", **lines[model] | {"label": label})
            axes.set_title(f"{name}, {lens} lens")
    intervals = style.with_intervals(table, "facts")
    style.title(figure, table, f"mean curves of the large relations, {intervals}", "relations")
    style.legend(figure, grid.flat, columns=3)
