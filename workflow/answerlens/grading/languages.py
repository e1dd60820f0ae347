"""What the grader knows of a language's words, which it has from libraries.

A library that lacks the language adds nothing, and words are then compared as they are spelled.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache, partial
from itertools import islice

import regex
import Stemmer
import stopwordsiso
import wordfreq
from babel import Locale
from babel.numbers import get_decimal_symbol
from nicknames import NickNamer
from simplemma.strategies import DefaultDictionaryFactory
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from answerlens.grading.numbers import ROMAN, NumberWords, from_digits
from answerlens.grading.spelling import is_unspaced, lower, plain, word_pattern
from answerlens.io.files import read_yaml
from answerlens.io.shipped import RESOURCES

# Lists of stop words hold such words as "microsoft", so only a language's commonest are taken.
STOP_RANK, CAPITAL_STOP_RANK = 300, 100
RAREST = 10**-6.5
GENERIC_WEIGHT = 3
LONG_STEM = 8  # letters
LOOSE = "~"  # marks a form that is too loose for a gold answer of one word, or a name


@dataclass(slots=True)  # not frozen, which would be slower to make
class Word:
    text: str
    lowered: str
    plain: str
    forms: frozenset[str]  # two words are the same if they share one
    capital: bool = False
    stop: bool = False
    common: bool = True  # the dictionary has it in lower case
    proper: bool = False  # the dictionary has it as a name
    weight: float = 3  # how rare it is: about 1 for "world", 2 for "river" and 3 for "rust"
    number: Decimal | None = None
    month: bool = False
    begins_number: bool = False

    @property
    def is_numeric(self) -> bool:
        return self.month or self.number is not None

    @property
    def is_year(self) -> bool:
        return self.number is not None and 1000 <= self.number < 2200

    @property
    def is_initials(self) -> bool:
        return self.text.isupper() and len(self.plain) <= 4

    @property
    def is_particle(self) -> bool:
        return self.text.islower() and len(self.text) <= 3 and self.number is None

    @property
    def is_unknown(self) -> bool:
        return not (self.common or self.proper) and self.weight > 4

    @property
    def is_generic(self) -> bool:
        """Whether it can be in a name and name nothing, as "Ocean" and "University" can."""
        return (
            self.common and self.weight < GENERIC_WEIGHT and not (self.proper and self.weight > 2)
        )

    def same(self, other: Word) -> bool:
        return not self.forms.isdisjoint(other.forms)


def number_word(text: str, value: Decimal, *forms: str, stop: bool = False) -> Word:
    digits = f"{value.normalize():f}"
    spellings = (text, lower(text), plain(text), frozenset([digits, *forms]))
    return Word(*spellings, capital=text in ROMAN, stop=stop, number=value, begins_number=True)


def month_form(number: int | Decimal) -> str:
    return f"month:{number}"


class Language:
    def __init__(self, code: str) -> None:
        locale = Locale.parse(code)
        self.numbers = NumberWords(code)
        self.decimal_comma = get_decimal_symbol(locale) == ","
        pattern = word_pattern(self.decimal_comma, self.numbers.ordinal_endings)
        self.split = partial(
            pattern.split, concurrent=False
        )  # texts are too short to share the GIL
        self.word = lru_cache(2**17)(self._word)
        self._lemmas: Mapping[str, str] = {}
        self._frequencies: Mapping[str, float] = {}
        self._has_lemmas = code in SUPPORTED_LANGUAGES
        if self._has_lemmas:
            self._lemmas = DefaultDictionaryFactory().get_dictionary(code)
        if code in wordfreq.available_languages("small"):
            self._frequencies = wordfreq.get_frequency_dict(code, "small")
        try:
            self._stem = Stemmer.Stemmer(code, 0).stemWord
        except KeyError:
            self._stem = str
        listed = stopwordsiso.stopwords(code)
        ranked = enumerate(islice(self._frequencies, STOP_RANK))
        self._stop_ranks = {word: rank for rank, word in ranked if word in listed}
        if not self._frequencies:
            self._stop_ranks = dict.fromkeys(listed, CAPITAL_STOP_RANK)
        self._months = {
            lower(name).rstrip("."): number
            for context in locale.months.values()
            for width in ("wide", "abbreviated")
            for number, name in context[width].items()
        }
        self._capital_months = locale.months["format"]["wide"][1].istitle()
        self.ands, self.ors = (
            set(self.lowered(locale.list_patterns[style]["end"].format("", "")))
            for style in ("standard", "or")
        )
        own = read_yaml(RESOURCES / "grading_words.yaml")["languages"].get(code, {})
        self.negations: list[str] = own.get("negations", [])
        self.buts, self.whos, self.wheres, self.contrasts = (
            set(own.get(key, [])) for key in ("but", "who", "where", "contrast")
        )
        self.corrections = self._spellings(*own.get("corrections", []))
        self.opposites = [
            [self._spellings(*end.split()) for end in ends] for ends in own.get("opposites", [])
        ]
        countries, self.known_languages = (
            self._spellings(*filter(str.isalpha, names.values()))
            for names in (locale.territories, locale.languages)
        )
        self.known_names = countries | self.known_languages
        # As in "Corée du Sud". In English names, "of" and "and" more often begin something else.
        self.particles = (
            {
                word
                for name in locale.territories.values()
                for word in regex.findall(r"(?<= )\p{Ll}{2}(?= \p{Lu})", name)
            }
            - {"of"}
            - self.ands
        )
        self.qualifiers = self._qualifiers(locale) | self._spellings(*own.get("qualifiers", []))

    def lowered(self, text: str) -> list[str]:
        return [lower(word) for word in self.split(text)[1::2]]

    def qualifies(self, word: Word) -> bool:
        return not self.qualifiers.isdisjoint(word.forms)

    def _qualifiers(self, locale: Locale) -> set[str]:
        """Words that make another place of a place, as "South" and "New" do: those that recur in
        the names of countries and cities, or stand before a country's."""
        countries = set(locale.territories.values())
        cities = [zone.get("city", "") for zone in locale.time_zones.values()]
        zones = [zone.get("long", {}).get("standard", "") for zone in locale.meta_zones.values()]
        counts: Counter[str] = Counter()
        for name in {*countries, *cities, *zones}:
            words = regex.findall(r"\p{Lu}\p{Ll}{2,}", name.partition(",")[0])
            if len(words) > 1 and name not in zones:
                counts.update(words)
            if len(words) > 1 and words[1] in countries:
                counts[words[0]] += 2
        found = (word for word, count in counts.items() if count > 1 and word not in countries)
        return self._spellings(*found)

    def _spellings(self, *words: str) -> set[str]:
        """Their plain spellings, and their lemmas'."""
        lemmas = (self._lemmas.get(word) or self._lemmas.get(lower(word)) or word for word in words)
        return set(map(plain, [*words, *lemmas]))

    def _word(self, text: str) -> Word:
        if not text.isalpha() and (value := from_digits(text, self.decimal_comma)) is not None:
            return number_word(text, value)
        if len(text) > 1 and text in ROMAN:
            return number_word(text, Decimal(ROMAN[text]), plain(text))
        if not text.isascii() and is_unspaced(text):
            return Word(text, text, plain(text), frozenset([plain(text)]))
        small, bare, capital = lower(text), plain(text), text[0].isupper()
        lemma, name = self._lemmas.get(small), self._lemmas.get(small.title(), "")
        proper, common = name[:1].isupper(), bool(lemma and lemma[0].islower())
        acronym = len(text) > 1 and text.isupper()
        forms = {bare}
        if capital and proper:
            forms.add(name)
        if lemma and not (acronym and len(text) < 4):
            forms.add(lemma)
        # A short stem joins "physics" to "physical" and "Adams" to "Adam", so it counts only in a
        # phrase. Other scripts need it, as their names inflect and are in no dictionary.
        stem, latin = self._stem(small), self._has_lemmas and bare.isascii()
        if len(stem) >= LONG_STEM or (len(small) > 3 and not latin):
            forms.add(stem)
        elif len(small) > 3 and (common or not capital):
            forms.add(LOOSE + stem)
        month = self._months.get(small) if capital or not self._capital_months else None
        if month or small in self._months:
            forms.add(month_form(self._months[small]))
        rank = self._stop_ranks.get(small, STOP_RANK)
        stop = rank < (CAPITAL_STOP_RANK if capital else STOP_RANK)
        if capital and (acronym or month or small in self.qualifiers):
            stop = False
        return Word(
            text,
            small,
            bare,
            frozenset(map(plain, forms)),
            capital=capital,
            stop=stop,
            common=common or not self._has_lemmas,
            proper=proper,
            weight=max(0.2, -math.log10(self._frequencies.get(small, RAREST)) - 2),
            month=bool(month),
            begins_number=bare in self.numbers.first_words or text in ROMAN,
        )


@cache
def load_language(base_code: str) -> Language:
    return Language(base_code)


@cache
def given_names() -> dict[str, set[str]]:
    """English given names and nicknames, each with its other forms."""
    names = NickNamer()
    every = {*names.nickname_lookup, *names.canonical_lookup}
    return {name: names.nicknames_of(name) | names.canonicals_of(name) for name in every}
