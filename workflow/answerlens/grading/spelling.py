"""How text is cut into words, and which differences of spelling do not count."""

import unicodedata
from functools import cache

import regex

# Scripts that do not set their words apart. Korean joins particles to a name.
UNSPACED = ("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
_UNSPACED = r"[\p{L}&&[" + "".join(rf"\p{{scx={name}}}" for name in UNSPACED) + "]]"
_LETTER = rf"[[\p{{L}}\p{{M}}]--{_UNSPACED}]"
is_unspaced = regex.compile(_UNSPACED, regex.V1).match
NUMERIC_DATE = r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}"
_LIGATURES = str.maketrans({"æ": "ae", "œ": "oe", "ı": "i", ".": None, " ": None})


def word_pattern(decimal_comma: bool, ordinal_endings: set[str]) -> regex.Pattern[str]:
    """Its `split` gives the gaps and the words in turn."""
    thousands = r"[ .\xa0\u202f]" if decimal_comma else r"[,\xa0\u202f]"
    fraction = r"(?:[.,]\d+)?" if decimal_comma else r"(?:\.\d+)?"
    endings = "|".join(map(regex.escape, sorted(ordinal_endings))) or "(?!)"
    kinds = [
        r"[a-z]{2,}+(?![^\x00-\x7f])",  # most words; it also parts "wasParis"
        r"\p{Lu}\.(?: ?\p{Lu}\.)+(?!\p{Lu}\b)|\p{L}(?:\.\p{L})+\b\.?",  # initials
        rf"{_LETTER}+",
        NUMERIC_DATE,
        rf"(?:(?<![^\s(])[-−])?(?:[1-9]\d?\d?(?:{thousands}\d{{3}})+(?!\d)|\d+)"
        rf"{fraction}(?:(?:{endings})\b)?",
        rf"{_UNSPACED}\p{{M}}*",
        r"[\p{So}--[\ufffd°©®™]]|(?<=\p{L})(?:\+\+|#)",  # C++ is not C
    ]
    # A first look at one character spares the commonest gaps all of those attempts.
    return regex.compile(f"(?=[^ ,.])({'|'.join(kinds)})", regex.V1)


def plain_words(text: str) -> list[str]:
    """Each `plain`, whatever the language. A text with no word counts as one."""
    return list(map(plain, _any_language().findall(text))) or [text]


@cache
def _any_language() -> regex.Pattern[str]:
    return word_pattern(decimal_comma=False, ordinal_endings=set())


def lower(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFKC", word).casefold()


def plain(word: str) -> str:
    """In lower case, with no accents and no dots."""
    if word.isascii():
        return word.lower().replace(".", "").replace(" ", "")
    return "".join(map(_without_accent, lower(word).translate(_LIGATURES)))


@cache
def _without_accent(letter: str) -> str:
    """Marks that make another letter stay, as in й and ガ. Unicode does not decompose ø or ł."""
    name = unicodedata.name(letter, "")
    if name.startswith(("LATIN SMALL LETTER", "GREEK SMALL LETTER")):
        try:
            return unicodedata.lookup(name.partition(" WITH ")[0])
        except KeyError:
            return letter
    return "" if name.startswith("COMBINING") else letter.replace("ё", "е")
