"""`answerlens plot`: a run's figures, drawn again from their tables."""

from collections.abc import Iterator
from pathlib import Path

from answerlens.errors import InputError
from answerlens.io.files import read_json
from answerlens.io.validation import unknown
from answerlens.planning.provenance import Provenance
from answerlens.report.plotting import plot
from answerlens.studies import STUDIES, load_settings, studies_in


def redraw(
    run: Path,
    figure: str | None,
    study: str | None,
    model: str | None,
    suffix: str,
    width: float,
    out: Path | None,
) -> Iterator[str]:
    """Yields each figure's path once it is written. None means every figure, study or model."""
    if not 3 <= width <= 40:
        raise InputError("--width is in inches, from 3 to 40.")
    found = [
        (name, path)
        for name in ([study] if study else STUDIES)
        for path in sorted(run.glob(f"{name}/figures/*/*.tsv"))
        if path.stem in STUDIES[name].declared.figure_captions and model in (None, path.parent.name)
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
        plot(name, path, target, width=width)
        yield str(target)


def _current(run: Path, tables: list[tuple[str, Path]]) -> list[tuple[str, Path]]:
    """The tables, less those that models left behind when they were taken out of a study. Raises
    InputError if any other was made with settings that are no longer the run's."""
    if not (run / "settings.json").exists():  # the tables were copied out of their run
        return tables
    recorded, provenance = read_json(run / "settings.json"), Provenance(run)
    studies = studies_in(load_settings(recorded, str(run / "settings.json")))
    figures = {(name, whose) for name, study in studies.items() for whose in study.figures()}
    wanted = [
        (name, path) for name, path in tables if (name, path.parent.name) in figures
    ] or tables
    for _, path in wanted:
        provenance.require_current(path, recorded)
    return wanted
