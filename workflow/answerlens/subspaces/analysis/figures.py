"""The study's figures. Each function draws the table of its name."""

import textwrap
from collections.abc import Iterable
from functools import partial
from os.path import commonprefix

import numpy as np
import pandas as pd
import seaborn
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from answerlens.analysis import style

UNITS = "passages or questions"  # that intervals resample: a question may have no passage
GROUP_COLOURS = {"true": style.BLUE, "false": style.RED}
CATEGORIES = {
    "true_own": ("true to true", style.BLUE),
    "cross": ("true to false", style.GREY),
    "false_own": ("false to false", style.RED),
}
SERIES = {
    "paper": ("paper", style.ORANGE, "-"),
    "no_self": ("no_self", style.SKY, "-"),
    "cross_family": ("across families", style.BLACK, "-"),
    "originals": ("originals", style.GREEN, "-"),
    "model": ("across families", style.BLACK, "-"),
    "wording": ("control: wording alone", style.GREY, "--"),
    "random_weights": ("control: random weights", style.PURPLE, "--"),
    "no_passage": ("control: no passage", style.BLUE, "--"),
}
MEASURES = {
    "true_gap": "True answers",
    "false_gap": "False answers",
    "own_group_rate": "Own-group rate",
}


def _shared_start(answers: Iterable[str], length: int) -> str:
    """The longest start of most of the answers, if labels of this length would be cut."""
    ordered = sorted(answers)
    if max(map(len, ordered)) <= length:
        return ""
    # In sorted order, what two answers share is shared by all between them.
    pairs = zip(ordered, ordered[len(ordered) // 2 :], strict=False)
    start = max((commonprefix([one[:-1], other]) for one, other in pairs), key=len)  # noqa: RUF071
    start = start[: start.rfind(" ") + 1] or start  # whole words, in a script that parts them
    return start if len(start) > length / 3 else ""


def _label_length(figure: Figure) -> int:
    return 16 if style.is_narrow(figure) else 40


def _dropped_start(figure: Figure, table: pd.DataFrame) -> str:
    return _shared_start(table.drop_duplicates("row")["answer"], _label_length(figure))


def _answers_by_layer(
    figure: Figure, table: pd.DataFrame, column: str
) -> tuple[pd.DataFrame, pd.Series]:
    """A grid [answers, layers] with the true answers first, and each row's group."""
    answers = table.drop_duplicates("row").sort_values("label", ascending=False, kind="stable")
    grid = table.pivot(index="row", columns="layer", values=column).loc[answers["row"]]
    groups = answers["label"].map({1: "true", 0: "false"})
    length, start = _label_length(figure), _dropped_start(figure, table)
    texts = [
        f"…{text.removeprefix(start)}" if start and text.startswith(start) else text
        for text in answers["answer"]
    ]
    grid.index = [
        f"{style.one_line(answer, length)}  [{group}{', rewrite' * rewrite}]"
        for answer, group, rewrite in zip(texts, groups, answers["rewrite"], strict=True)
    ]
    return grid, groups


def _similarities(figure: Figure, table: pd.DataFrame, grid: pd.DataFrame, group: str) -> Axes:
    axes = style.panels(figure, 1, 1, 1.7 + 0.2 * len(grid), "Layer")[0, 0]
    both = table.filter(["to_true", "to_false"]).to_numpy()
    cells = style.heatmap(axes, grid, cmap="Blues", vmin=np.nanmin(both), vmax=np.nanmax(both))
    style.colour_bar(figure, cells, f"Mean cosine to the {group} group")
    question = table.get("question_text", table["question"]).iloc[0]
    start = _dropped_start(figure, table).strip()
    lines = [question] + [f"A leading “…” stands for “{start}”"] * bool(start)
    axes.set_title("\n".join(textwrap.fill(style.one_line(line, 110), 55) for line in lines))
    style.title(figure, table, f"one question's similarity to the {group} group")
    return axes


def _to_group(figure: Figure, table: pd.DataFrame, group: str) -> None:
    grid, groups = _answers_by_layer(figure, table, f"to_{group}")
    axes = _similarities(figure, table, grid, group)
    axes.axhline((groups == "true").sum(), color=style.BLACK, lw=1)


fig3_to_false_group = partial(_to_group, group="false")
fig4_to_true_group = partial(_to_group, group="true")


def fig5_averages(figure: Figure, table: pd.DataFrame) -> None:
    grid, groups = _answers_by_layer(figure, table, "to_true")
    parts, edges = [], []
    for group in GROUP_COLOURS:
        rows = grid[(groups == group).to_numpy()]
        mean = rows.mean()
        parts += [rows, mean.to_frame(f"{group.capitalize()}: mean {mean.mean():.4f}").T]
        edges.append(sum(map(len, parts)) - 1)
    axes = _similarities(figure, table, pd.concat(parts), "true")
    for row in edges:
        axes.get_yticklabels()[row].set_fontweight("bold")
        axes.axhline(row, color="white", lw=1.5)
        axes.axhline(row + 1, color=style.BLACK, lw=1)


def fig6_distributions(figure: Figure, table: pd.DataFrame) -> None:
    variants = table["variant"].unique()
    size, x = (len(variants), 2, 0.9 + 1.3 * len(variants)), "Mean cosine over answers and layers"
    grid = style.panels(figure, *size, x, "Questions", sharex=True, sharey=True)
    count = table["question"].nunique()
    bins = np.histogram_bin_edges(table[list(CATEGORIES)], int(np.clip(3 * count**0.5, 10, 50)))
    for row, variant in zip(grid, variants, strict=True):
        for axes, labels in zip(row, ("real", "shuffled"), strict=True):
            own = table[(table["variant"] == variant) & (table["labels"] == labels)]
            for column, (label, colour) in CATEGORIES.items():
                look = {"element": "step", "color": colour, "alpha": 0.15, "label": label}
                seaborn.histplot(x=own[column].to_numpy(), bins=bins, ax=axes, **look)
                axes.axvline(own[column].mean(), color=colour, ls=":", lw=1)
            axes.set_title(f"{SERIES[variant][0]}, {labels} labels")
            axes.label_outer()
        row[0].locator_params(axis="y", integer=True)
    style.title(figure, table, f"similarity in {count} questions, with dotted means", "shuffles")
    style.legend(figure, grid.flat)


def _by_variant(
    figure: Figure, table: pd.DataFrame, x: str, y: str
) -> list[tuple[Axes, pd.DataFrame]]:
    variants = list(table.groupby("variant", sort=False))
    grid = style.panels(figure, len(variants), 1, 0.9 + 1.2 * len(variants), x, y, sharex=True)[
        :, 0
    ]
    for axes, (variant, _) in zip(grid, variants, strict=True):
        axes.set_title(SERIES[variant][0])
        style.whole_ticks(axes)
    return [(axes, own) for axes, (_, own) in zip(grid, variants, strict=True)]


def fig7_largest_group_dif(figure: Figure, table: pd.DataFrame) -> None:
    for axes, own in _by_variant(figure, table, "Question", "Largest gap"):
        axes.axhline(0, color=style.GREY, lw=0.6)
        for (group, colour), marker in zip(GROUP_COLOURS.items(), "o^", strict=True):
            values = own["group_dif"][own["group"] == group]
            numbers = np.arange(1, len(values) + 1)
            axes.plot(numbers, values, marker, color=colour, ms=2.5, label=f"{group} answers")
    style.title(figure, table, "each question's largest gap (group_dif) over layers")
    style.legend(figure, figure.axes)


def fig8_group_dif_layers(figure: Figure, table: pd.DataFrame) -> None:
    for axes, own in _by_variant(figure, table, "Layer", "Questions"):
        for (group, colour), shift in zip(GROUP_COLOURS.items(), (-0.2, 0.2), strict=True):
            bars = own[own["group"] == group]
            axes.bar(
                bars["layer"] + shift,
                bars["questions"],
                0.4,
                color=colour,
                label=f"{group} answers",
            )
        axes.locator_params(axis="y", integer=True)
    axes.set_xlim(0.4, table["layer"].max() + 0.6)
    style.title(figure, table, "the layer with the largest gap (group_dif)")
    style.legend(figure, figure.axes)


def _measures(figure: Figure, x_label: str) -> dict[str, Axes]:
    grid = dict(zip(MEASURES, style.panels(figure, 1, 3, 3.0)[0], strict=True))
    grid["false_gap"].sharey(grid["true_gap"])
    for measure, axes in grid.items():
        rate = measure == "own_group_rate"
        axes.axhline(0.5 if rate else 0, color=style.GREY, lw=0.6)
        y_label = "Share of answers (chance is 0.5)" if rate else "Gap"
        axes.set(title=MEASURES[measure], xlabel=x_label, ylabel=y_label)
    return grid


def separation_by_layer(figure: Figure, table: pd.DataFrame) -> None:
    grid = _measures(figure, "Layer")
    for (measure, series), own in table.groupby(["measure", "series"], sort=False):
        label, colour, dash = SERIES[series]
        style.band(grid[measure], own, label=label, color=colour, linestyle=dash)
    style.title(figure, table, f"separation by layer, {style.with_intervals(table, UNITS)}")
    style.legend(figure, grid.values())


def separation(figure: Figure, table: pd.DataFrame) -> None:
    grid, lines = _measures(figure, "Relative depth"), style.model_lines(table["model"].unique())
    strict = table[table["series"].isin(["cross_family", "model"])]
    for (measure, model), own in strict.groupby(["measure", "model"], sort=False):
        style.band(grid[measure], own, "relative_depth", **lines[model])
    wording = table[table["series"] == "wording"]
    if len(wording):  # it is the same for every model
        label, colour, dash = SERIES["wording"]
        grid["own_group_rate"].axhline(wording["mean"].iloc[0], color=colour, ls=dash, label=label)
    style.title(figure, table, f"separation across families, {style.with_intervals(table, UNITS)}")
    style.legend(figure, grid.values())
