"""The works that studies declare, in running text and as BibTeX."""

import re
from collections.abc import Iterable

from answerlens.framework.declared import Reference
from answerlens.report.latex import escaped
from answerlens.studies import STUDIES

REFERENCES = {
    k: work for study in STUDIES.values() for k, work in study.declared.references.items()
}
# Only declared keys, as a user's path may have an @ too.
CITATION = re.compile(rf"(\[)?@({'|'.join(REFERENCES)})\b(?(1)\])")


def short(work: Reference) -> str:
    """Such as "Jiang et al. (2024)"."""
    names = [author.partition(",")[0] for author in work.authors]
    return f"{f'{names[0]} et al.' if len(names) > 2 else ' and '.join(names)} ({work.year})"


def cited(text: str) -> str:
    """A text with authors and a year for each `@key`, and in parentheses for `[@key]`."""

    def words(found: re.Match[str]) -> str:
        named = short(REFERENCES[found[2]])
        return "(" + named.replace(" (", ", ") if found[1] else named

    return CITATION.sub(words, text)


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
