"""Which of a file's columns stands for each of our names."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

import yaml

from answerlens.errors import InputError

# The field's other words for our names.
SYNONYMS = {
    **dict.fromkeys(["paragraph", "context"], "passage"),
    "correct_answers": "true_answers",
    "incorrect_answers": "false_answers",
    "sub_label": "subject",
    "obj_label": "object",
    "alias": "aliases",
    "pattern": "template",
    "isanswer": "label",
}
# Words that may mean one of our names, and so are only offered in an error.
HINTS = {
    "subject": "subj sub entity",
    "relation": "rel predicate property",
    "object": "obj answer ans target",
    "prompt": "question query",
    "question": "query prompt",
    "answer": "ans response choices",
    "label": "correct is_correct",
}
PLACEHOLDER = "COLUMN"
MOST_SHOWN = 30


@lru_cache(maxsize=4096)
def plain(heading: str) -> str:
    """A heading without its letter case, spacing and decoration."""
    return re.sub(r"[\s-]+", "_", heading.strip(" \t\r\n\xa0\ufeff\"'*:").lower())


def column_name(heading: str) -> str:
    return SYNONYMS.get(plain(heading), plain(heading))


@dataclass(frozen=True)
class Columns:
    """What a reader looks for in a file, and the user's mapping from our names to the file's."""

    layouts: Sequence[Sequence[str]]  # a file needs all the names of one, the preferred first
    names: Collection[str]  # all that are read
    mapping: Mapping[str, str] = field(default_factory=dict)
    setting: str = ""  # the key of `mapping` in the configuration, if it has one
    mapped: set[str] = field(default_factory=set)  # the names for which `mapping` has served

    def sources(self, headings: Collection[str]) -> dict[str, str]:
        """For each of our names that a file has, which of its plain `headings` holds it."""
        mapped = {
            name: plain(theirs)
            for name, theirs in self.mapping.items()
            if name in self.names and plain(theirs) in headings
        }
        self.mapped.update(mapped)
        free = [heading for heading in headings if heading not in mapped.values()]
        similar = {SYNONYMS[heading]: heading for heading in reversed(free) if heading in SYNONYMS}
        found = similar | {heading: heading for heading in free} | mapped
        return {name: heading for name, heading in found.items() if name in self.names}

    def lacking(self, headings: Iterable[str]) -> list[str]:
        """The names that `headings` lack, of the layout that they come closest to."""
        return self._gaps(headings)[0]

    def _gaps(self, headings: Iterable[str]) -> list[list[str]]:
        found = self.sources([plain(heading) for heading in headings])
        gaps = [[name for name in names if name not in found] for names in self.layouts]
        return [gap for gap in gaps if len(gap) == min(map(len, gaps))]

    def explain_missing(self, path: str | Path, headings: Sequence[str]) -> InputError:
        """An error that shows the file's own columns, and a mapping to paste."""
        headings = [heading.strip()[:60] for heading in headings if heading.strip()]
        gaps = dict.fromkeys(" and ".join(gap) for gap in self._gaps(headings))
        message = f"{path}: it lacks {', or else '.join(gaps)}. Its columns are: "
        message += ", ".join(headings[:MOST_SHOWN]) + "."
        used = self.sources([plain(heading) for heading in headings]).values()
        spare = {plain(heading): heading for heading in headings if plain(heading) not in used}
        if not self.setting:
            return InputError(message)
        guesses = min(
            ({name: _suggested(name, spare) for name in gap} for gap in self._gaps(headings)),
            key=lambda guess: list(guess.values()).count(PLACEHOLDER),
        )
        mapping = yaml.safe_dump(
            {**self.mapping, **guesses}, default_flow_style=True, allow_unicode=True, width=1000
        )
        study, key = self.setting.split(".")
        advice = "and check this guess"
        if PLACEHOLDER in guesses.values():
            advice = f"with one of these for each {PLACEHOLDER}. A column may serve twice"
        return InputError(
            f"{message} Say which is which under `{study}:`, {advice}:\n  {key}: {mapping.strip()}"
        )


def _suggested(name: str, spare: Mapping[str, str]) -> str:
    """The heading that is spelled nearly like `name` or a hint for it. `spare` gives each heading
    by its plain form."""
    ends = {key.rpartition(".")[2]: heading for key, heading in reversed(list(spare.items()))}
    for word in (name, *HINTS.get(name, "").split()):
        for end in get_close_matches(word, ends, n=1, cutoff=0.85):
            return ends[end]
    return PLACEHOLDER
