"""`answerlens detect`: prompts in, answers and their probabilities out."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from answerlens.api.runs import open_run
from answerlens.errors import InputError
from answerlens.io.files import FIGURE_FORMATS, TABLE_SUFFIXES, read_text, tidy
from answerlens.machine.heap import keep_freed_memory
from answerlens.readers.reading import read_records
from answerlens.readers.records import Record, Text

MOST_PLOTTED = 20


class _Row(Record):
    prompt: Text


def read_prompts(path: Path) -> list[str]:
    """A table's column `prompt`, or the lines of any other file."""
    if path.suffix.lower() in TABLE_SUFFIXES:
        return [row.prompt for _, row in read_records(path, _Row)]
    return list(filter(None, map(tidy, read_text(path).split("\n"))))


def detect_lines(
    folder: Path, prompts: Sequence[str], model: str | None, as_json: bool, plot: Path | None
) -> Iterator[str]:
    if not prompts:
        raise InputError("There is no prompt. Give some as arguments, or a file with --file.")
    if plot and (plot.suffix[1:] not in FIGURE_FORMATS or len(prompts) > MOST_PLOTTED):
        raise InputError(
            f"--plot takes up to {MOST_PLOTTED} prompts, and a .png, .pdf or .svg file."
        )
    keep_freed_memory()
    run = open_run(folder, model)
    found = run.detect(prompts)
    if as_json:
        yield from (json.dumps(row, ensure_ascii=False) for row in found.to_dict("records"))
    else:
        yield from _aligned(found)
    if plot:
        from answerlens.detection.figures import prompt_curves
        from answerlens.report.plotting import draw

        model = run.model(run.study_with("curves").name)
        draw(prompt_curves, run.compute_curves(prompts).assign(model=model), plot)


def _aligned(found: pd.DataFrame) -> Iterator[str]:
    """Texts are quoted, so that their spaces show and their control characters do nothing."""
    cells = {
        "p_hallucination": found["p_hallucination"].map("{:.3f}".format),
        **{name: found[name].map(repr) for name in ("token", "prompt", "answer")},
    }
    widths = [max(len(name), column.str.len().max()) for name, column in cells.items()]
    for row in [cells, *zip(*cells.values(), strict=True)]:
        yield "  ".join(map(str.ljust, row, widths, strict=False)).rstrip()
