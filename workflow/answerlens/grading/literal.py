"""Where a text has a name letter for letter: as whole words, in any letter case or Unicode form."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from answerlens.grading.spelling import UNSPACED

_CLUSTER = regex.compile(r"\s+|\X")
# A letter or digit of a script that sets its words apart.
_SPACED = regex.compile(
    r"[[\p{L}\p{N}\p{M}]--[" + "".join(rf"\p{{scx={name}}}" for name in UNSPACED) + "]]", regex.V1
)
_NO_SPACES = regex.compile(
    "[" + "".join(rf"\p{{scx={name}}}" for name in UNSPACED if name != "Hangul") + "：，]"
)


class Mention(NamedTuple):
    start: int
    end: int
    name: str


@lru_cache(maxsize=4096)
def _fold_cluster(cluster: str) -> str:
    if cluster.isspace():
        return " "
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", cluster).casefold())
    return folded.replace("’", "'")


@lru_cache(maxsize=4096)
def _fold(text: str) -> tuple[str, list[int]]:
    """The text to compare, and where in `text` each of its characters, and its end, came from."""
    pieces, origins, start = [], [], 0
    for cluster in _CLUSTER.findall(text):
        pieces.append(piece := _fold_cluster(cluster))
        origins += [start] * len(piece)
        start += len(cluster)
    return "".join(pieces), [*origins, start]


def fold(text: str) -> str:
    return _fold(text)[0].strip()


def needs_space(before: str, after: str) -> bool:
    """Whether a space would part the two in running text. Korean has spaces between phrases."""
    return not (_NO_SPACES.match(before[-1:]) and _NO_SPACES.match(after[:1]))


def _splits_word(text: str, at: int) -> bool:
    return 0 < at < len(text) and bool(_SPACED.match(text[at - 1]) and _SPACED.match(text[at]))


def mentions(text: str, name: str) -> Iterator[Mention]:
    (folded, origins), wanted = _fold(text), fold(name)
    start = folded.find(wanted) if wanted else -1
    while start >= 0:
        end = start + len(wanted)
        if not (_splits_word(folded, start) or _splits_word(folded, end)):
            yield Mention(origins[start], origins[end], name)
        start = folded.find(wanted, start + 1)


def first_mention(text: str, names: Sequence[str]) -> Mention | None:
    """The earliest mention of any of the names, and of several there the longest."""
    found = (mention for name in names for mention in mentions(text, name))
    return min(found, key=lambda mention: (mention.start, -mention.end), default=None)
