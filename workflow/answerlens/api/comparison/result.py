"""A comparison of two models: its tables, in words, and as files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from answerlens.analysis import style
from answerlens.api.comparison.figure import layer_curves
from answerlens.errors import InputError
from answerlens.framework.evidence import formatted
from answerlens.io.files import FIGURE_FORMATS
from answerlens.io.tables import write_table
from answerlens.report.plotting import draw

EXAMPLES = 2  # of the fixed items, and of the broken ones
CHARACTERS_SHOWN = 48


@dataclass(frozen=True, repr=False)
class Comparison:
    """The second model less the first. docs/compare.md lists the tables' columns."""

    differences: pd.DataFrame
    curves: pd.DataFrame
    changed: pd.DataFrame  # the items that were fixed or broken
    notes: list[str]

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> Iterator[str]:
        """The differences over all items, with a few of those that changed."""
        overall = self.differences.drop_duplicates(["study", "measure"])
        for study, rows in overall.groupby("study", sort=False):
            about = rows.iloc[0]
            yield (
                f"{study}: {about['first_model']} → {about['second_model']}, on {about['items']} "
                f"items: {about['fixed']} fixed, {about['broken']} broken"
            )
            for _, row in rows.iterrows():
                difference = formatted(row, "difference", "+.3g")
                both = " → ".join(formatted(row, side, ".3g") for side in ("first", "second"))
                noise = row["difference_low"] <= 0 <= row["difference_high"]
                yield f"  {row['measure']:<20}{both:<22}{difference}" + ", may be 0" * bool(noise)
            own = self.changed[self.changed["study"] == study]
            for change in ("fixed", "broken"):
                for item in own[own["change"] == change].head(EXAMPLES).itertuples():
                    yield f"  {change:<8}{_end_of(item.prompt)}  (gold: {_start_of(item.gold)})"
                    yield f"{'':10}{_start_of(item.first_answer)} → {_start_of(item.second_answer)}"
            yield ""
        yield from self.notes
        yield "Brackets hold paired 95% intervals, where there are enough items."

    def plot(self, path: str | Path) -> None:
        """Draws both models' curves by layer, to a PNG, PDF or SVG file."""
        if Path(path).suffix[1:] not in FIGURE_FORMATS:
            raise InputError(f"{path}: a figure is a .png, .pdf or .svg file.")
        draw(layer_curves, self.curves, path)

    def save(self, folder: str | Path, format: str = "png") -> None:
        """Writes the three tables and the figure."""
        try:
            self.plot(Path(folder, f"curves.{format}"))
            for name in ("differences", "curves", "changed"):
                write_table(getattr(self, name), Path(folder, f"{name}.tsv"))
        except OSError as error:
            raise InputError(
                f"{folder}: nothing can be written there ({error.strerror})."
            ) from None


def _start_of(text: str) -> str:
    return f"“{style.one_line(text.strip(), CHARACTERS_SHOWN)}”"


def _end_of(text: str) -> str:
    """A prompt ends with its question and any answer, so a long one loses only its start."""
    return f"“{style.one_line(text[::-1], 4 * CHARACTERS_SHOWN)[::-1]}”"
