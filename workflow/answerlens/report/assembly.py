"""From a run's tables and figures to its verdicts, LaTeX tables and page."""

from pathlib import Path

import pandas as pd

from answerlens import __version__
from answerlens.config.settings import Settings
from answerlens.io.hdf5 import open_hdf5
from answerlens.io.tables import read_table, write_table
from answerlens.report.layout import write_latex
from answerlens.report.page import section, write_page
from answerlens.report.verdicts import verdict_rows
from answerlens.studies import studies_in


def write_report(settings: Settings) -> None:
    verdicts, sections, versions = [], [], []
    for study in studies_in(settings).values():
        tables = {name: read_table(path) for name, path in study.tables().items()}
        for name, path in study.latex_tables().items():
            write_latex(tables[name], study.declared.tables[name], path)
        verdicts += (own := verdict_rows(study, tables))
        sections.append(section(study, tables, own))
        versions += [_versions(path) for path in study.of_each_model(study.measured)]
    write_table(pd.DataFrame(verdicts), settings.folder / "verdicts.tsv")
    write_page(settings, sections, pd.DataFrame(versions).drop_duplicates())


def _versions(measured: Path) -> dict[str, str]:
    """What made one of a model's HDF5 files."""
    with open_hdf5(measured) as file:
        made = {key: v for key, v in file.attrs.items() if key not in ("format_version", "weights")}
    return {"name": measured.parent.name, **made, "answerlens": __version__}
