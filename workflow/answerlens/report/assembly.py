"""From a run's tables and figures to its verdicts, LaTeX tables and page."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from answerlens import __version__
from answerlens.config.settings import Settings
from answerlens.io.hdf5 import open_hdf5
from answerlens.io.tables import read_table, write_table
from answerlens.report import catalogue
from answerlens.report.layout import write_latex
from answerlens.report.page import write_page
from answerlens.report.verdicts import verdict_table


def write_report(settings: Settings, measured: Iterable[str | Path]) -> None:
    """`measured` are HDF5 files of each model, which record what made them."""
    folder = settings.folder
    tables = {
        study: {name: read_table(folder / study / f"tables/{name}.tsv") for name in names}
        for study in catalogue.TABLES
        if (names := catalogue.tables_of(settings, study))
    }
    for study, own in tables.items():
        for name in catalogue.LATEX[study]:
            caption = catalogue.CAPTIONS[study][name]
            write_latex(own[name], name, caption, folder / study / f"tables/{name}.tex")
    verdicts = verdict_table(settings, tables)
    write_table(verdicts, folder / "verdicts.tsv")
    write_page(settings, tables, verdicts, _versions(measured), folder / "report.html")


def _versions(measured: Iterable[str | Path]) -> pd.DataFrame:
    rows = []
    for path in measured:
        with open_hdf5(path) as file:
            rows.append({"name": Path(path).parent.name, **file.attrs, "answerlens": __version__})
    return pd.DataFrame(rows).drop(columns=["format_version", "weights"]).drop_duplicates()
