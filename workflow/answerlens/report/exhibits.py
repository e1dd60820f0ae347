"""A study's figures, tables and examples, ready for the page's template."""

import base64
import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from answerlens.framework.evidence import Evidence
from answerlens.framework.study import Study
from answerlens.io.tables import read_table
from answerlens.report.glossary import Glossary
from answerlens.report.latex import latex
from answerlens.report.layout import display, text_columns

FIRST_ROWS = 8  # of a long table, before a reader asks for all
MOST_EXAMPLES = 1000  # of one model in one list
LONGEST_NAME = 24  # characters, of a filter's value that is kept on one line
NUMBERED = re.compile(r"(Figure|Table|Appendix) \w+[.:] ")


@dataclass(frozen=True)
class Statement:
    """A verdict or a headline, and the cells that it read."""

    anchor: str
    name: str  # the text of a link to it
    evidence: Evidence


def heading(study: Study, name: str, caption: str) -> dict[str, str]:
    """An exhibit's anchor, title and text. Each paper has a Table 1, so titles name the study."""
    title, _, text = caption.partition(". ")
    joint = " " if NUMBERED.match(caption) else ": "
    return {
        "anchor": f"{study.name}-{name}",
        "title": f"{study.heading}{joint}{title.removesuffix('.')}",
        "text": text,
    }


def address(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def picture(path: Path, table: pd.DataFrame) -> dict[str, Any]:
    """One model's version of a figure: its SVG, or else the notes on why there is none."""
    if "note" in table and (table["note"] != "").all():
        return {"whose": path.parent.name, "notes": list(dict.fromkeys(table["note"]))}
    svg = path.with_suffix(".svg").read_text(encoding="utf-8")
    title = re.search("<dc:description>(.*?)</", svg, re.S)
    return {
        "whose": path.parent.name,
        "notes": [],
        "address": address(svg.encode(), "image/svg+xml"),
        "title": html.unescape(title[1]) if title else "",
        "labels": re.findall("<!-- (.*?) -->", svg),  # matplotlib writes each text as a comment
    }


def table_latex(study: Study, name: str, table: pd.DataFrame, glossary: Glossary) -> str:
    about, texts = study.declared.tables[name], text_columns(table)
    cells = display(table, ["model", *about.headline] if about.headline else [])
    named = {c: cells[c].map(glossary.name) for c in texts if c in cells and c != "model"}

    def header(column: str) -> str:
        return glossary.name(column.replace("_", " "))

    cells, caption = cells.assign(**named).rename(columns=header), about.caption
    if number := NUMBERED.match(caption):  # the reader's paper has numbers of its own
        caption = caption[number.end() :]
    return latex(cells, list(map(header, texts)), caption, f"tab:{study.name}-{name}")


def table_exhibit(
    study: Study, name: str, table: pd.DataFrame, statements: Sequence[Statement]
) -> dict[str, Any]:
    """A table in which each cell that a statement read has that statement's own digits."""
    about = study.declared.tables[name]
    readings = [
        (statement, at, cells)
        for statement in statements
        for (source, at), cells in statement.evidence.read.items()
        if source == name and cells
    ]
    read = [column for column in table if any(column in cells for *_, cells in readings)]
    texts = text_columns(table)
    wanted = [column for column in table if column in {"model", *about.headline, *read}]
    shown = display(table, wanted if about.headline else [])
    if len(study.models) == 1:
        shown = shown.drop(columns="model", errors="ignore")
    elif keys := [column for column in shown if column in texts and column != "model"]:
        shown = shown.iloc[np.argsort(shown.groupby(keys, sort=False).ngroup(), kind="stable")]
    rows = {at: {"cells": own, "read": {}, "by": []} for at, own in shown.to_dict("index").items()}
    for statement, at, cells in readings:
        rows[at]["by"].append(statement)
        for column, text in cells.items():
            rows[at]["read"].setdefault(column, []).extend(filter(None, [text]))
    for row in rows.values():
        row["cells"] |= {c: " = ".join(dict.fromkeys(own)) for c, own in row["read"].items() if own}
    marked = [at for at, row in rows.items() if row["by"]]
    first = {*marked, *[at for at in rows if at not in marked][: max(0, FIRST_ROWS - len(marked))]}
    return heading(study, name, about.caption) | {
        "name": name,
        "columns": list(shown),
        "texts": texts,
        "intervals": sum(f"{column}_low" in table for column in shown),
        "rows": rows,
        "first": first if len(rows) > 2 * FIRST_ROWS else set(rows),
        "tsv": address(study.tables()[name].read_bytes(), "text/tab-separated-values"),
    }


def example_exhibit(study: Study, name: str) -> dict[str, Any]:
    """A list of all models' texts, in which each model's answers to one prompt are neighbours."""
    about, make = study.declared.examples[name], study.function("examples", name)
    files = {model: paths for (own, model), paths in study.example_files().items() if own == name}
    whole = {model: make(*map(read_table, paths)) for model, paths in files.items()}
    parts = {
        model: own.iloc[np.linspace(0, len(own) - 1, min(len(own), MOST_EXAMPLES)).round()]
        for model, own in whole.items()
    }
    table = pd.concat(parts, names=["model", "at"]).sort_index(level=1, sort_remaining=False)
    table = table.reset_index("model").reset_index(drop=True)
    cells = display(table if len(study.models) > 1 else table.drop(columns="model"))
    choices = {c: sorted(set(cells[c])) for c in ["model", *about.filters] if c in cells}
    return heading(study, f"examples-{name}", about.caption) | {
        "cells": cells.replace("\n", "↵ ", regex=True),
        "texts": text_columns(table),
        "unbroken": [c for c in choices if (cells[c].str.len() <= LONGEST_NAME).all()],
        "filters": {column: values for column, values in choices.items() if len(values) > 1},
        "total": sum(map(len, whole.values())),
        "files": [f"{study.name}/{file}" for file in about.files],
    }
