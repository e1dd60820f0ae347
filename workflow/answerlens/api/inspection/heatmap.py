"""The plot of an inspection: each layer's top token at each step, and the expected token's rank."""

import textwrap
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.ticker import LogLocator

from answerlens.analysis import style
from answerlens.api.inspection.result import Inspection, token_label
from answerlens.errors import InputError
from answerlens.io.files import FIGURE_FORMATS, writing

STEP_INCHES, LAYER_INCHES, RANK_INCHES = 0.95, 0.17, 1.8
LABEL_CHARACTERS = 14


def save_heatmap(found: Inspection, path: Path) -> None:
    if path.suffix[1:] not in FIGURE_FORMATS:
        raise InputError(f"{path}: name a .png, .pdf or .svg file.")
    steps, expected = found.steps, found.expected_step
    widths = [STEP_INCHES * len(steps)] + [RANK_INCHES] * (expected is not None)
    size = (max(4.5, sum(widths) + 1.4), max(2.8, LAYER_INCHES * len(steps[0]) + 1.5))
    with matplotlib.rc_context(style.RC):
        figure = Figure(figsize=size, layout="constrained")
        [panels] = figure.subplots(1, len(widths), sharey=True, squeeze=False, width_ratios=widths)
        _top_tokens(panels[0], steps, figure)
        if expected is not None:
            _ranks(panels[1], steps[expected])
        lines = (textwrap.fill(_drawable(line), int(12 * size[0])) for line in found.heading())
        figure.suptitle("\n".join(lines))
        try:
            with writing(path) as partial:
                figure.savefig(partial)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from None


def _top_tokens(axes: Axes, steps: list[list[dict]], figure: Figure) -> None:
    grid = np.array([[record["top"][0][1] for record in layers] for layers in steps]).T
    image = axes.imshow(grid, cmap="Blues", vmin=0, vmax=1, aspect="auto", origin="lower")
    for record in (record for layers in steps for record in layers):
        token, probability = record["top"][0]
        axes.text(
            record["step"],
            record["layer"],
            _label(token),
            ha="center",
            va="center",
            size=6.5,
            color="white" if probability > 0.6 else "black",
            weight="bold" if record["rank"] == 1 else "normal",
        )
    axes.set_xticks(range(len(steps)), [_label(layers[0]["token"]) for layers in steps])
    axes.set_yticks(range(len(grid)))
    axes.set(xlabel="Generated token (bold above: it is the top one)", ylabel="Layer")
    figure.colorbar(image, ax=figure.axes, aspect=40, pad=0.02, label="The top token's probability")


def _ranks(axes: Axes, layers: list[dict]) -> None:
    ranks = [record["expected_rank"] for record in layers]
    axes.plot(ranks, range(len(ranks)), color=style.RED, marker="o", markersize=2.5)
    token, step = _label(layers[0]["expected_token"]), _label(layers[0]["token"])
    axes.set(xscale="log", xlim=(0.7, max(12, 2 * max(ranks))))
    axes.set_xlabel(f"Rank of {token}\nwhere {step} is generated")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_major_locator(LogLocator(100 if max(ranks) > 500 else 10))
    axes.minorticks_off()
    axes.grid(axis="x", alpha=0.3)


def _label(token: str) -> str:
    return style.one_line(_drawable(token_label(token)), LABEL_CHARACTERS)


def _drawable(text: str) -> str:
    """With escapes for the characters that the font lacks, which would all be the same box."""
    font = get_font(findfont(style.RC["font.family"]))
    return "".join(mark if font.get_char_index(ord(mark)) else ascii(mark)[1:-1] for mark in text)
