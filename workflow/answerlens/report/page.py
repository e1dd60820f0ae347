"""report.html: one page that needs nothing beside it."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from answerlens import catalogue
from answerlens.files import writing
from answerlens.report.layout import HEADLINE_COLUMNS, display
from answerlens.report.published import DATA, SOURCES
from answerlens.report.verdicts import CLAIMS, FAILS, HOLDS, PAPER_ONLY
from answerlens.settings import Settings
from answerlens.shipped import ROOT
from answerlens.tables import read_table

PAPERS = {
    "subspaces": "Goloviznina and Kotelnikov (2024), arXiv:2406.02060",
    "recall": "Jiang et al. (2024), arXiv:2403.20009",
}
UNSHOWN = ("controls_by_layer", "left_out")  # a figure shows one, and the other is only counted
NO_PAIRS = (
    "{model} has no fact with both a correct and a wrong query{why}, so no pairs. Tables 1 and 2, "
    "Figures 2 to 8, the ROC curves, Table 3's balanced rows and the claims on them need pairs. "
    "Table 3's rows on all queries, the detector and the errors' rate by popularity do not."
)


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
    drawn = {path: read_table(f"{path}.tsv") for paths in figures.values() for path in paths}
    shown = [name for name in captions if name in tables and name not in UNSHOWN]
    return {
        "name": study,
        "paper": PAPERS[study],
        "scope": " ".join([scope(settings, study), *_without_pairs(tables)]),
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
        "left_out": [*_unusable_rows(study, tables["left_out"]), *_left_out(tables, drawn)],
    }


def _embedded(path: str) -> str:
    return "data:image/png;base64," + base64.b64encode(Path(path).read_bytes()).decode()


def _without_pairs(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """For each model that knows no fact, which results are possible."""
    if "known_facts" not in tables:
        return []
    totals = tables["known_facts"].query("relation == 'all' and known == 0")
    return [
        NO_PAIRS.format(model=row.model, why=", as each fact has one prompt" * single)
        for row in totals.itertuples()
        for single in [bool(row.facts == row.queries)]
    ]


def _unusable_rows(study: str, left_out: pd.DataFrame) -> list[str]:
    listed = f"{study}/tables/left_out.tsv lists each with its line and reason"
    return [
        f"{Path(str(file)).name}: {count} unusable {'row' if count == 1 else 'rows'}. {listed}."
        for file, count in left_out["file"].value_counts(sort=False).items()
    ]


def _left_out(
    tables: Mapping[str, pd.DataFrame], figures: Mapping[Path, pd.DataFrame]
) -> list[str]:
    lines: list[str] = []

    def each(table: pd.DataFrame, column: str, sentence: str) -> None:
        if column in table:
            cells = table[table[column].notna() & ~table[column].isin(["", 0])]
            lines.extend(sentence.format(**row) for row in cells.to_dict("records"))

    for table in tables.values():
        each(table, "too_long", "{model}: {too_long:.0f} questions, as they exceed its context.")
        each(
            table,
            "same_token",
            "{model}: {same_token:.0f} pairs whose Fail. and Hal. tokens are equal.",
        )
        each(
            table,
            "omitted",
            "{model}: from Table 2 on {queries} queries, relations with under 10 pairs: {omitted}.",
        )
        if "filtered" in table:
            each(
                table[table["relation"] == "all"],
                "filtered",
                "{model}: {filtered} queries that are neither clearly right nor wrong.",
            )
            each(
                table[table["relation"] == "all"],
                "labels_differ",
                "{model}: the paper's plain rule grades {labels_differ} of {queries} queries "
                "otherwise. Its labels are used only under the paper's protocol.",
            )
    for name, table in [*tables.items(), *((path.name, table) for path, table in figures.items())]:
        each(table, "note", "{model}, " + name + ": {note}")
    return list(dict.fromkeys(lines))
