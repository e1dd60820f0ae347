"""A study's terms, linked to their meanings wherever the page has them."""

import re
from dataclasses import dataclass
from functools import cache

from markupsafe import Markup, escape

from answerlens.framework.declared import Declared
from answerlens.io.files import read_yaml
from answerlens.io.shipped import ROOT

INTERVAL = re.compile(r"(?<=\d) \[[^\] ]+, [^\] ]+\]")
CODE = Markup("<code>{}</code>")
LINK = Markup('<a class="term" href="#{}">{}</a>')


@dataclass(frozen=True, order=True)
class Term:
    key: str
    name: str
    meaning: str
    anchor: str


@cache
def _shared() -> dict[str, dict[str, str]]:
    return read_yaml(ROOT / "workflow/report/terms.yaml")


def _key(spelling: str) -> str:
    return spelling.replace("_", " ").strip("“”").lower()


def _plural(word: str) -> str:
    return word[:-1] + "ies" if word.endswith("y") else word + ("es" if word[-1] == "s" else "s")


class Glossary:
    """It notes each term that it links in `used`, so the page lists those and no others."""

    def __init__(self, study: str, declared: Declared) -> None:
        self.used: set[Term] = set()
        self._words: dict[str, Term] = {}  # by each spelling in running text
        self._labels: dict[str, Term] = {}  # by `_key`
        for kind, own in [("terms", declared.terms), ("labels", declared.labels)]:
            for number, (key, meaning) in enumerate((_shared()[kind] | own).items()):
                spellings = key.split(" | ")
                term = Term(_key(spellings[0]), spellings[0], meaning, f"{study}-{kind}-{number}")
                self._labels |= dict.fromkeys(map(_key, spellings), term)
                for word in [*spellings, *map(_plural, spellings)] * (kind == "terms"):
                    self._words |= {word: term, word[0].upper() + word[1:]: term}
        words = "|".join(map(re.escape, sorted(self._words, key=len, reverse=True)))
        self._pattern = re.compile(rf"`[^`]+`|“[\w ]+”|(?<![\w-])(?:({words})|\w+_\w+)(?![\w-])")

    def name(self, label: str) -> str:
        """A cell or a column as the page and LaTeX spell it, which is one way for each thing."""
        return term.name if (term := self._labels.get(_key(label))) else label

    def label(self, label: str) -> Markup:
        """A whole cell or column, as a link if it is a term."""
        term = self._labels.get(_key(label))
        return self._link(term, term.name) if term else escape(label)

    def prose(self, text: str) -> Markup:
        """A text in which each term is a link the first time, and backticks mark code."""
        text = INTERVAL.sub(lambda found: found[0].replace(" ", "\N{NO-BREAK SPACE}"), text)
        parts: list[str] = []
        seen, end = set(), 0
        for found in self._pattern.finditer(text):
            if found[0].startswith("`"):
                parts += [text[end : found.start()], CODE.format(found[0].strip("`"))]
                end = found.end()
            elif term := self._words[found[1]] if found[1] else self._labels.get(_key(found[0])):
                shown = found[1] or f"“{term.name}”"
                parts += [
                    text[end : found.start()],
                    shown if term in seen else self._link(term, shown),
                ]
                seen.add(term)
                end = found.end()
        return Markup().join([*parts, text[end:]])

    def among(self, labels: list[str]) -> list[Markup]:
        """Links to the terms in a figure's labels."""
        whole = (self._labels.get(_key(label)) for label in labels)
        inside = (self._words.get(word) for each in labels for word in self._pattern.findall(each))
        return [self._link(term, term.name) for term in dict.fromkeys([*inside, *whole]) if term]

    def _link(self, term: Term, text: str) -> Markup:
        self.used.add(term)
        return LINK.format(term.anchor, text)
