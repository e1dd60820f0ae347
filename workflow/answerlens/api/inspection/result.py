"""What `inspect` found, as records, as a terminal's table and as a notebook's."""

import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

if TYPE_CHECKING:
    import pandas as pd

TOKEN_CELLS = 12  # the most of a token that a table shows
TEXT_CELLS = 200  # of the prompt, and of the answer
GAP = "  "
BOLD, DIM, RESET = "\x1b[1m", "\x1b[2m", "\x1b[0m"


class Cell(NamedTuple):
    token: str  # made visible
    figure: str
    probability: float
    matches: bool  # the top token is the generated one, or the expected one is at the top


class Column(NamedTuple):
    heading: str
    cells: list[Cell]  # by layer


@dataclass(frozen=True)
class Inspection:
    """`records` has one for each step, lens and layer, where layer 0 is the embedding. The tables
    and the plot show the tuned lens if there is one, and else the logit lens."""

    model: str
    prompt: str
    answer: str
    chat: bool
    records: list[dict[str, Any]]

    @property
    def lens(self) -> str:
        return self.records[-1]["lens"]

    @property
    def steps(self) -> list[list[dict[str, Any]]]:
        """The records of `lens`, by step and then by layer."""
        shown = [record for record in self.records if record["lens"] == self.lens]
        count = shown[-1]["layer"] + 1
        return [shown[start : start + count] for start in range(0, len(shown), count)]

    @property
    def expected_step(self) -> int | None:
        """Where the expected token's rank is shown: at the first step, or in a chat, where the
        answer follows some words, at the step at which it ends up highest."""
        if "expected_rank" not in self.records[0]:
            return None
        ranks = [layers[-1]["expected_rank"] for layers in self.steps]
        return ranks.index(min(ranks)) if self.chat else 0

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.records)

    def plot(self, path: str | Path) -> None:
        """Draws the heatmap to a PNG, PDF or SVG file."""
        from answerlens.api.inspection.heatmap import save_heatmap

        save_heatmap(self, Path(path))

    def heading(self) -> list[str]:
        prompt = visible(self.prompt, sys.maxsize)  # its end is what the model continues
        prompt = prompt if len(prompt) <= TEXT_CELLS else "…" + prompt[1 - TEXT_CELLS :]
        answer = visible(self.answer, TEXT_CELLS)
        return [
            f"{visible(self.model, TEXT_CELLS)}, {self.lens} lens",
            f"{prompt} ▸ {answer.lstrip()}",
        ]

    def lines(self, width: int, styled: bool = False) -> Iterator[str]:
        """A table of `width` cells at most. Steps that do not fit follow in another below."""
        for line in self.heading():
            yield from chop_cells(line, width)
        labels = ["layer", *(f"{record['layer']:>5}" for record in self.steps[0])]
        table, used = [labels], len(labels[0])
        for column in self._columns():
            cells, size = _aligned(column, styled)
            if used + size > width and len(table) > 1:
                yield from ("", *("".join(row).rstrip() for row in zip(*table, strict=True)))
                table, used = [labels], len(labels[0])
            table, used = [*table, cells], used + size
        yield from ("", *("".join(row).rstrip() for row in zip(*table, strict=True)))

    def __repr__(self) -> str:
        return "\n".join(self.lines(shutil.get_terminal_size().columns))

    def _repr_html_(self) -> str:
        columns = list(self._columns())
        rows = ["<th>layer</th>" + "".join(f"<th>{_html(each.heading)}</th>" for each in columns)]
        for layer, cells in enumerate(zip(*(each.cells for each in columns), strict=True)):
            rows.append(f"<th>{layer}</th>" + "".join(map(_html_cell, cells)))
        caption = "<br>".join(map(_html, self.heading()))
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        return f"<table><caption>{caption}</caption>{body}</table>"

    def _columns(self) -> Iterator[Column]:
        """Each step's top tokens under the generated one, and the expected token's ranks."""
        for step, layers in enumerate(self.steps):
            tops = [(*record["top"][0], record["rank"] == 1) for record in layers]
            cells = [Cell(token_label(top), f"{p:.0%}", p, same) for top, p, same in tops]
            yield Column(token_label(layers[0]["token"]), cells)
            if step == self.expected_step:
                ranks = [(record["expected_rank"], record["expected_prob"]) for record in layers]
                cells = [Cell("", f"{rank:,}", p, rank == 1) for rank, p in ranks]
                yield Column(f"rank of {token_label(layers[0]['expected_token'])}", cells)


def visible(text: str, cells: int) -> str:
    """With control characters as escapes, which do nothing, and cut to a terminal's `cells`."""
    text = "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in text)
    return text if cell_len(text) <= cells else set_cell_size(text, cells - 1) + "…"


def token_label(token: str) -> str:
    return visible(token.replace(" ", "␣"), TOKEN_CELLS)


def _aligned(column: Column, styled: bool) -> tuple[list[str], int]:
    """The heading and the cells, padded alike with a gap before them, and their width."""
    figures = max(len(cell.figure) for cell in column.cells)
    tokens = max(cell_len(cell.token) for cell in column.cells) + 1
    tokens = max(tokens, cell_len(column.heading) - figures)
    texts = [GAP + set_cell_size(column.heading, tokens + figures)]
    for cell in column.cells:
        text = GAP + set_cell_size(cell.token, tokens) + cell.figure.rjust(figures)
        style = BOLD if cell.matches else DIM if cell.probability < 0.1 else ""
        texts.append(style + text + RESET if styled and style else text)
    return texts, len(GAP) + tokens + figures


def _html(text: str) -> str:
    """A notebook would typeset what lies between two dollar signs of one element."""
    return escape(text).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def _html_cell(cell: Cell) -> str:
    style = f"background:rgba(86,180,233,{0.7 * cell.probability:.2f});text-align:left"
    style += ";font-weight:bold" * cell.matches
    return f'<td style="{style}"><bdi>{_html(cell.token)}</bdi> <small>{cell.figure}</small></td>'
