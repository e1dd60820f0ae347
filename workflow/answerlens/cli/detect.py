"""`answerlens detect`: prompts in, answers and their probabilities out."""

import json
import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from answerlens.api.runs import open_run
from answerlens.errors import InputError
from answerlens.framework.study import Study
from answerlens.io.files import FIGURE_FORMATS, TABLE_SUFFIXES, read_text, tidy
from answerlens.io.progress import log
from answerlens.machine.heap import keep_freed_memory
from answerlens.readers.reading import read_records
from answerlens.readers.records import Passage, Record, Text
from answerlens.studies import studies_in

MOST_PLOTTED = 20


class _Prompt(Record):
    prompt: Text


class _Answered(Record):
    answer: Passage | None = None
    passage: Passage | None = None


class _AnsweredPrompt(_Prompt, _Answered):
    pass


class _AnsweredQuestion(_Answered):
    question: Text


def read_prompts(path: Path, with_answers: bool) -> list[dict[str, Any]]:
    """A table's `prompt`, perhaps with its `answer` and `passage`, or any other file's lines."""
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return [{"prompt": line} for line in map(tidy, read_text(path).split("\n")) if line]
    layouts: list[Any] = [_AnsweredQuestion, _AnsweredPrompt] if with_answers else [_Prompt]
    rows = [row.model_dump() for _, row in read_records(path, *layouts)]
    return [{"prompt": row.get("question")} | row for row in rows]


def detect_lines(given: Namespace) -> Iterator[str]:
    if not (given.prompts or given.file):
        raise InputError("There is no prompt. Give some as arguments, or a file with --file.")
    rows = [{"prompt": prompt} for prompt in given.prompts]
    for name in ("answer", "passage"):
        if (texts := getattr(given, name)) and len(texts) != len(rows):
            raise InputError(f"Give one --{name} for each prompt that is an argument.")
        for row, text in zip(rows, texts or (), strict=False):
            row[name] = text
    run = open_run(given.run, given.model)
    study = run.detecting_study(given.study, bool(given.answer or given.passage))
    if given.file:  # it may take long, and may have its answers in a column that is not read
        logging.basicConfig(format="%(message)s")
        log.setLevel(logging.INFO)
        rows += read_prompts(given.file, study.scores_answers)
    if (plot := given.plot) and not study.curves:
        raise InputError(f"--plot draws a first token's curves, and '{study.name}' reads none.")
    if plot and (plot.suffix[1:] not in FIGURE_FORMATS or len(rows) > MOST_PLOTTED):
        raise InputError(
            f"--plot takes up to {MOST_PLOTTED} prompts, and a .png, .pdf or .svg file."
        )
    keep_freed_memory()
    prompts, more = [row["prompt"] for row in rows], ("answer", "passage") * study.scores_answers
    options = {f"{name}s": [row.get(name) for row in rows] for name in more}
    found = run.detect(prompts, study=study.name, **options)
    print(_scope(study), file=sys.stderr)
    if given.json:
        yield from (json.dumps(row, ensure_ascii=False) for row in found.to_dict("records"))
    else:
        yield from _aligned(found)
    if plot:
        from answerlens.detection.figures import prompt_curves
        from answerlens.report.plotting import draw

        draw(prompt_curves, run.compute_curves(prompts).assign(model=run.model(study.name)), plot)


def _scope(study: Study) -> str:
    """What the probabilities hold for, since one for another kind of text looks just as sure."""
    others = (own for own in studies_in(study.settings).values() if own.name != study.name)
    return f"The {study.name} detector is calibrated only on {study.calibrated_on}." + "".join(
        f" `--study {own.name}` takes another." for own in others if own.detector
    )


def _aligned(found: pd.DataFrame) -> Iterator[str]:
    """Texts are quoted, so that their spaces show and their control characters do nothing."""
    names = [name for name in ("token", "span", "prompt", "answer") if name in found]
    lines = [["p_hallucination", *names]]
    for row in found.to_dict("records"):
        score = "refused" if row.get("refused") else f"{row['p_hallucination']:.3f}"
        lines.append([score, *(repr(row[name]) for name in names)])
        lines += [
            [f"  {own['p_hallucination']:.3f}", repr(own["span"]), "", f"  {own['sentence']!r}"]
            for own in row.get("sentences", ())
            if len(row["sentences"]) > 1
        ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        yield "  ".join(map(str.ljust, line, widths, strict=True)).rstrip()
