"""report.html: one page that needs nothing beside it."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from answerlens.config.settings import Settings
from answerlens.framework.study import Study
from answerlens.io.files import writing
from answerlens.io.shipped import ROOT
from answerlens.io.tables import read_table
from answerlens.report import omissions
from answerlens.report.layout import display
from answerlens.report.verdicts import FAILS, HOLDS, PAPER_ONLY


def write_page(settings: Settings, sections: list[dict[str, Any]], versions: pd.DataFrame) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ROOT / "workflow/report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template("page.html").render(
        run=settings.run,
        studies=sections,
        versions=versions,
        colours={HOLDS: "holds", PAPER_ONLY: "only", FAILS: "not"},
        settings=json.dumps(settings.record(), indent=2, ensure_ascii=False),
    )
    with writing(settings.folder / "report.html") as partial:
        partial.write_text(page, encoding="utf-8")


def scope(study: Study) -> str:
    """A sentence on how near the run is to the paper's, in a study that follows one."""
    if not (published := study.published()):
        return ""
    sources = {study.settings.models[model].source for model in study.models}
    differences = {
        "models that the paper did not use": sources - published.keys(),
        "other data": study.own.data != [study.declared.paper_data],
        "a sample of the data": getattr(study.own, "limit", None),
    }
    if found := [name for name, differs in differences.items() if differs]:
        return (
            f"This run has {' and '.join(found)}. It shows whether the claims carry over, and "
            "neither confirms nor refutes the paper's own results."
        )
    return "This run has the paper's models and data set. Its settings stand at the end."


def section(
    study: Study, tables: Mapping[str, pd.DataFrame], verdicts: list[dict[str, str]]
) -> dict[str, Any]:
    """All that the page's template shows of one study."""
    declared, figures = study.declared, study.figures()
    drawn = [(p.stem, read_table(p.with_suffix(".tsv"))) for own in figures.values() for p in own]
    shown = {
        name: (about.caption, display(tables[name], about), about.headline)
        for name, about in declared.tables.items()
        if name in tables and about.shown
    }
    return {
        "name": study.name,
        "title": declared.title,
        "terms": declared.terms,
        "scope": " ".join([scope(study), *study.caveats(tables)]),
        "sources": {model: study.settings.models[model].source for model in study.models},
        "data": [Path(name).name for name in study.own.data],
        "claims": [
            {key: text.format(**about.margins) for key, text in about if key != "margins"}
            | {"rows": [row for row in verdicts if row["claim"] == name]}
            for name, about in declared.claims.items()
        ],
        "figures": {
            whose: [(declared.figure_captions[path.stem], _embedded(path)) for path in paths]
            for whose, paths in figures.items()
            if paths
        },
        "selection": shown.pop("selection", None),
        "tables": list(shown.values()),
        "left_out": [
            *omissions.unusable_rows(
                study.name, tables.get("left_out", pd.DataFrame({"file": []}))
            ),
            *omissions.counted_omissions(tables.values(), declared),
            *omissions.notes([*tables.items(), *drawn]),
        ],
    }


def _embedded(path: Path) -> str:
    return "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
