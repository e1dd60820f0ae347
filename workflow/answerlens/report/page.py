"""report.html: one page that needs nothing beside it."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from answerlens import __version__
from answerlens.config.settings import Settings
from answerlens.framework.study import Study
from answerlens.io.files import write_text
from answerlens.io.hdf5 import open_hdf5
from answerlens.io.shipped import ROOT
from answerlens.io.tables import read_table, write_table
from answerlens.report import omissions
from answerlens.report.layout import display, write_latex
from answerlens.report.verdicts import FAILS, HOLDS, PAPER_ONLY, verdict_rows
from answerlens.studies import studies_in


def write_report(settings: Settings) -> None:
    """Writes the page, and beside it `verdicts.tsv` and the LaTeX tables that it shows."""
    verdicts, sections, versions = [], [], []
    for study in studies_in(settings).values():
        tables = {name: read_table(path) for name, path in study.tables().items()}
        for name, path in study.latex_tables().items():
            write_latex(tables[name], study.declared.tables[name], path)
        verdicts += (own := verdict_rows(study, tables))
        sections.append(_section(study, tables, own))
        versions += [_versions(path) for path in study.of_each_model(study.measured)]
    write_table(pd.DataFrame(verdicts), settings.folder / "verdicts.tsv")
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ROOT / "workflow/report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template("page.html").render(
        run=settings.run,
        sections=sections,
        versions=pd.DataFrame(versions).drop_duplicates(),
        colours={HOLDS: "holds", PAPER_ONLY: "only", FAILS: "not"},
        settings=json.dumps(settings.record(), indent=2, ensure_ascii=False),
    )
    write_text(settings.folder / "report.html", page)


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


def _section(
    study: Study, tables: Mapping[str, pd.DataFrame], verdicts: list[dict[str, str]]
) -> dict[str, Any]:
    """All that the page's template shows of one study."""
    declared, figures = study.declared, study.figures()
    drawn = [(p.stem, read_table(p.with_suffix(".tsv"))) for own in figures.values() for p in own]
    shown = {
        name: (about.caption, display(tables[name], about), about)
        for name, about in declared.tables.items()
        if name in tables and about.shown
    }
    return {
        "study": study,
        "scope": " ".join([scope(study), *study.caveats(tables)]),
        "data": [Path(name).name for name in study.own.data],
        "verdicts": verdicts,
        "figures": {
            whose: [(declared.figure_captions[path.stem], _embedded(path)) for path in paths]
            for whose, paths in figures.items()
            if paths
        },
        "selection": shown.pop("selection", None),
        "tables": list(shown.values()),
        "left_out": [
            *omissions.unusable_rows(study.name, tables.get("left_out", {"file": []})),
            *omissions.counted_omissions(tables.values(), declared),
            *omissions.notes([*tables.items(), *drawn]),
        ],
    }


def _embedded(path: Path) -> str:
    return "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()


def _versions(measured: Path) -> dict[str, str]:
    """What made one of a model's HDF5 files."""
    with open_hdf5(measured) as file:
        made = {key: v for key, v in file.attrs.items() if key not in ("format_version", "weights")}
    return {"name": measured.parent.name, **made, "answerlens": __version__}
