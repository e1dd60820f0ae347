"""report.html: one page that needs nothing beside it."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from answerlens.config.settings import Settings
from answerlens.io.files import writing
from answerlens.io.shipped import ROOT
from answerlens.io.tables import read_table
from answerlens.report import catalogue, omissions
from answerlens.report.layout import HEADLINE_COLUMNS, display
from answerlens.report.published import DATA, SOURCES
from answerlens.report.verdicts import CLAIMS, FAILS, HOLDS, PAPER_ONLY

PAPERS = {
    "subspaces": "Goloviznina and Kotelnikov (2024), arXiv:2406.02060",
    "recall": "Jiang et al. (2024), arXiv:2403.20009",
}
UNSHOWN = ("controls_by_layer", "left_out")  # a figure shows one, and the other is only counted


def write_page(
    settings: Settings,
    tables: Mapping[str, Mapping[str, pd.DataFrame]],
    verdicts: pd.DataFrame,
    versions: pd.DataFrame,
    path: str | Path,
) -> None:
    """`tables` holds each study's, by name."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ROOT / "workflow/report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template("page.html").render(
        run=settings.run,
        studies=[_study(settings, study, own, verdicts) for study, own in tables.items()],
        versions=versions,
        colours={HOLDS: "holds", PAPER_ONLY: "only", FAILS: "not"},
        settings=json.dumps(settings.record(), indent=2, ensure_ascii=False),
    )
    with writing(path) as partial:
        partial.write_text(page, encoding="utf-8")


def scope(settings: Settings, study: str) -> str:
    """How near the run is to the paper's."""
    own, models = getattr(settings, study), settings.models_of(study)
    others = [model for model in models if settings.models[model].source not in SOURCES[study]]
    differences = {
        "models that the paper did not use": bool(others),
        "other data": own.data != [DATA[study]],
        "a sample of the data": bool(own.limit),
    }
    if found := [name for name, differs in differences.items() if differs]:
        return (
            f"This run has {' and '.join(found)}. It shows whether the claims carry over, and "
            "neither confirms nor refutes the paper's own results."
        )
    return "This run has the paper's models and data set. Its settings stand at the end."


def _study(
    settings: Settings, study: str, tables: Mapping[str, pd.DataFrame], verdicts: pd.DataFrame
) -> dict[str, Any]:
    captions, folder = catalogue.CAPTIONS[study], settings.folder / study / "figures"
    names = {"compare": catalogue.COMPARISONS[study]}
    figures = {
        whose: [folder / whose / name for name in names.get(whose, catalogue.FIGURES[study])]
        for whose in ["compare", *settings.models_of(study)]
    }
    drawn = [(path.name, read_table(f"{path}.tsv")) for own in figures.values() for path in own]
    shown = [name for name in captions if name in tables and name not in UNSHOWN]
    return {
        "name": study,
        "paper": PAPERS[study],
        "scope": " ".join([scope(settings, study), *omissions.missing_pairs(tables)]),
        "sources": {model: settings.models[model].source for model in settings.models_of(study)},
        "data": [Path(name).name for name in getattr(settings, study).data],
        "claims": [
            {
                **about,
                **{
                    key: about[key].format(**about["margins"])
                    for key in ("paper", "strict", "needs")
                },
                "rows": verdicts[verdicts["claim"] == name].to_dict("records"),
            }
            for name, about in CLAIMS[study].items()
        ],
        "figures": {
            whose: [(captions[path.name], _embedded(f"{path}.png")) for path in paths]
            for whose, paths in figures.items()
        },
        "tables": [
            (captions[name], display(tables[name], name), name in HEADLINE_COLUMNS)
            for name in shown
            if name != "selection"
        ],
        "selection": (captions["selection"], display(tables["selection"], "selection")),
        "left_out": [
            *omissions.unusable_rows(study, tables["left_out"]),
            *omissions.counted_omissions(tables.values()),
            *omissions.notes([*tables.items(), *drawn]),
        ],
    }


def _embedded(path: str) -> str:
    return "data:image/png;base64," + base64.b64encode(Path(path).read_bytes()).decode()
