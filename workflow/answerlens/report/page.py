"""report.html: one page that needs nothing beside it."""

import base64
import hashlib
import json
from collections.abc import Mapping

import jinja2
import pandas as pd

from answerlens import __version__
from answerlens.config.settings import Settings
from answerlens.io.files import write_text
from answerlens.io.shipped import RESOURCES, ROOT
from answerlens.io.tables import write_table
from answerlens.report import citations, exhibits, headlines
from answerlens.report.methods import Sources, methods, model_versions
from answerlens.report.section import Section
from answerlens.report.sentences import listed, without_folders
from answerlens.report.verdicts import COLUMNS, VERDICTS
from answerlens.studies import studies_in

TEMPLATES = ROOT / "workflow/report"


def write_report(settings: Settings, sources: Mapping[str, Sources]) -> None:
    """Writes the page, and beside it the verdicts, the methods, BibTeX and the main LaTeX tables.
    `sources` has the files that each study read."""
    sections = list(map(Section, studies_in(settings).values()))
    for section in sections:
        for name, path in section.study.latex_tables().items():
            write_text(path, section.latex[name])
    verdicts = pd.DataFrame([row for each in sections for row in each.verdicts], columns=COLUMNS)
    write_table(verdicts, settings.folder / "verdicts.tsv")

    versions = model_versions(settings)
    paragraph = methods(settings, versions, sources)
    works = dict.fromkeys(key for _, key in citations.CITATION.findall(paragraph))
    files = {
        "methods.txt": citations.cited(paragraph) + "\n",
        "references.bib": citations.bibtex(works),
    }
    for name, text in files.items():
        write_text(settings.folder / name, text)

    script = (TEMPLATES / "page.js").read_text(encoding="utf-8")
    page = _template().render(
        settings=settings,
        sections=sections,
        verdicts=verdicts,
        models=list(dict.fromkeys(model for each in sections for model in each.study.models)),
        versions=versions.assign(answerlens=__version__),
        sources=sources,
        model_written={study: _model_written(own) for study, own in sources.items()},
        files=files,
        works=[citations.REFERENCES[key] for key in works],
        recorded=json.dumps(without_folders(settings.record()), indent=2, ensure_ascii=False),
        script=script,
        # The page's policy lets only this script run, whatever the data holds.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_text(settings.folder / "report.html", page)


def _model_written(sources: Sources) -> list[str]:
    """The files that are those of the shipped sample, under whatever name."""
    shipped = (path for path in (RESOURCES / "sample").rglob("*") if path.is_file())
    digests = {hashlib.sha256(path.read_bytes()).hexdigest() for path in shipped}
    return [name for name, digest in sources.items() if digest in digests]


def _template() -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "listed": listed,
        "without_folders": without_folders,
        "tally": headlines.tally,
        "short": citations.short,
        "download": lambda text: exhibits.address(text.encode(), "text/plain;charset=utf-8"),
        "look": lambda verdict: f"verdict v{list(VERDICTS).index(verdict)}",
    }
    templates.globals["FIRST_ROWS"] = exhibits.FIRST_ROWS
    return templates.get_template("page.html")
