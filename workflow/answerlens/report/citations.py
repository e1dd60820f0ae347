"""The works that studies declare, in running text and as BibTeX."""

import re
from collections.abc import Iterable

from answerlens.framework.declared import Reference
from answerlens.report.latex import escaped
from answerlens.studies import STUDIES

CITATION = re.compile(r"\[@(\w+)\]")
REFERENCES = {
    k: work for study in STUDIES.values() for k, work in study.declared.references.items()
}


def short(work: Reference) -> str:
    """Such as "Jiang et al. (2024)"."""
    names = [author.partition(",")[0] for author in work.authors]
    return f"{f'{names[0]} et al.' if len(names) > 2 else ' and '.join(names)} ({work.year})"


def cited(text: str) -> str:
    """A text with authors and a year in place of each `[@key]`."""
    return CITATION.sub(lambda found: short(REFERENCES[found[1]]), text)


def bibtex(keys: Iterable[str]) -> str:
    entries = []
    for key in keys:
        work = REFERENCES[key]
        fields = {
            "title": f"{{{escaped(work.title)}}}",  # or a style would lower the case of its names
            "author": " and ".join(work.authors),
            "booktitle": escaped(work.venue),
            "year": work.year,
            "url": work.url,
        }
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        entries.append(f"@{'inproceedings' if work.venue else 'misc'}{{{key},\n{lines}}}\n")
    return "\n".join(entries)
