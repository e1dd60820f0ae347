"""Drawing a figure from its own table, and from nothing else."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from answerlens.analysis import style
from answerlens.config.settings import load_settings
from answerlens.detection import figures as detection_figures
from answerlens.errors import InputError
from answerlens.io.files import read_json, writing
from answerlens.io.tables import read_table
from answerlens.io.validation import unknown
from answerlens.planning.provenance import Provenance
from answerlens.recall.analysis import figures as recall_figures
from answerlens.report.catalogue import COMPARISONS, FIGURES
from answerlens.subspaces.analysis import figures as subspaces_figures

DRAWINGS = {
    "subspaces": vars(subspaces_figures),
    "recall": vars(recall_figures) | vars(detection_figures),
}


def plot(study: str, table_path: str | Path, path: str | Path, width: float = style.WIDTH) -> None:
    """The table's name says which figure it is."""
    draw(study, Path(table_path).stem, read_table(table_path), path, width)


def draw(
    study: str, name: str, table: pd.DataFrame, path: str | Path, width: float = style.WIDTH
) -> None:
    """The suffix of `path` gives the format."""
    notes = []
    if "note" in table:
        noted = table["note"] != ""
        notes, table = (table["model"] + ": " + table["note"])[noted].tolist(), table[~noted]
    notes = [textwrap.fill(note, int(13 * width)) for note in notes]
    with matplotlib.rc_context(style.RC):
        figure = Figure(figsize=(width, 1.2), layout="constrained")
        if len(table):
            DRAWINGS[study][name](figure, table)
            if notes:
                figure.suptitle("\n".join([figure.get_suptitle(), *notes]))
        else:
            figure.text(
                0.5,
                0.5,
                "\n".join(["There is nothing to draw.", *notes]),
                ha="center",
                va="center",
            )
        with writing(path) as partial:
            figure.savefig(partial)


def redraw(
    run: Path,
    figure: str | None,
    study: str | None,
    model: str | None,
    suffix: str,
    width: float,
    out: Path | None,
) -> Iterator[str]:
    """`answerlens plot`. None means all. Yields each file's path once it is written."""
    if not 3 <= width <= 40:
        raise InputError("--width is in inches, from 3 to 40.")
    found = [
        (name, path)
        for name in ([study] if study else FIGURES)
        for path in sorted(run.glob(f"{name}/figures/*/*.tsv"))
        if path.stem in (*FIGURES[name], *COMPARISONS[name]) and model in (None, path.parent.name)
    ]
    if not found:
        whose = f" of the model '{model}'" if model else ""
        raise InputError(f"{run}: found no figure's table{whose}, as STUDY/figures/MODEL/NAME.tsv.")
    chosen = [
        (s, path) for s, path in found if figure in (None, path.stem, path.stem.split("_")[0])
    ]
    if not chosen:
        raise InputError(unknown("figure", str(figure), [path.stem for _, path in found]))
    for name, path in _current(run, chosen):
        target = (out or run) / path.relative_to(run).with_suffix(f".{suffix}")
        plot(name, path, target, width)
        yield str(target)


def _current(run: Path, tables: list[tuple[str, Path]]) -> list[tuple[str, Path]]:
    """Without the tables that models have left behind when they were taken out of a study. Raises
    InputError if any other was made with settings that are no longer the run's."""
    if not (run / "settings.json").exists():  # the tables were copied out of their run
        return tables
    recorded, provenance = read_json(run / "settings.json"), Provenance(run)
    models_of = load_settings(recorded, str(run / "settings.json")).models_of

    def is_wanted(study: str, whose: str) -> bool:
        return whose in models_of(study) or (whose == "compare" and bool(models_of(study)))

    wanted = [
        (study, path) for study, path in tables if is_wanted(study, path.parent.name)
    ] or tables
    for _, path in wanted:
        provenance.require_current(path, recorded)
    return wanted
