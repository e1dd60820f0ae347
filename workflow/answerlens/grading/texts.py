"""A text as a row of words, with its numbers read and its sentences and names marked."""

import re
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from answerlens.grading.languages import (
    GENERIC_WEIGHT,
    Language,
    Word,
    given_names,
    month_form,
    number_word,
)
from answerlens.grading.numbers import ROMAN
from answerlens.grading.spelling import NUMERIC_DATE

_DATE = re.compile(NUMERIC_DATE)
_YEAR_AND_NOTE = re.compile(r"(1[1-9]|20)\d\d[1-9]{1,2}")
_JOINS = re.compile(r"[ \xa0\u202f]*|[-‐‑'’]")
_ENDS_SENTENCE = re.compile(r"[.!?:;\n。！？]")
_ENDS_CLAUSE = re.compile(r"[,()—–]| - ")
LONGEST_NUMBER = 12  # words


class Text:
    """`gaps[n]` is what stands before `words[n]`, and the last gap ends the text."""

    def __init__(self, text: str, language: Language) -> None:
        self.text, self.language = text, language
        parts = language.split(text)
        self.words: list[Word] = list(map(language.word, parts[1::2]))
        self.gaps: list[str] = parts[::2]
        starts = [at for at, word in enumerate(self.words) if word.begins_number]
        shift, done = 0, -1  # words that join into a number move those after them
        for at in starts:
            if at + shift > done:
                done = self._read_number(at + shift)
                shift = len(self.words) - len(parts) // 2
        self.forms: frozenset[str] = frozenset().union(*[word.forms for word in self.words])

    def __len__(self) -> int:
        return len(self.words)

    def _read_number(self, at: int) -> int:
        """Makes one word of a number, and three of a date in digits. Returns the last's place."""
        word, language = self.words[at], self.language
        if word.text in ROMAN:
            # I, V and X are numerals after a name, unless they are a middle initial.
            after_name = at and self.words[at - 1].capital and self.gaps[at] == " "
            initial = self.gaps[at + 1] == ". " and at + 1 < len(self)
            if after_name and not initial and not self.words[at - 1].stop:
                self.words[at] = number_word(word.text, Decimal(ROMAN[word.text]), word.plain)
            return at
        if _DATE.fullmatch(word.text):
            parts = re.split(r"(\D)", word.text)
            months = [1] if "-" in word.text or language.decimal_comma else [0, 1]
            self.words[at : at + 1] = [
                number_word(part, Decimal(part), *[month_form(int(part))] * (place in months))
                for place, part in enumerate(parts[::2])
            ]
            self.gaps[at + 1 : at + 1] = parts[1::2]
            return at + 2
        if year := self._year(at):
            self.words[at] = number_word(word.text, Decimal(year), *word.forms)
            return at
        end = at + 1
        spelled = language.numbers.first_words
        while end < min(len(self), at + LONGEST_NUMBER) and self.joined(end):
            if not (self.words[end].plain in spelled or self.words[end].stop):
                break
            end += 1
        if word.number is not None and (end == at + 1 or self.words[at + 1].plain not in spelled):
            return at
        plains = [each.plain for each in self.words[at:end]]
        value, used = language.numbers.read(plains, word.number, language.ands)
        if used > (word.number is not None):
            # "One" and "une" are mostly no numbers, and "neuf" may mean new.
            forms, vague = (word.forms, value == 1 and word.stop) if used == 1 else ((), False)
            number = number_word(self.span(at, at + used - 1), value, *forms, stop=vague)
            self.words[at : at + used] = [replace(number, capital=word.capital)]
            del self.gaps[at + 1 : at + used]
        return at

    def _year(self, at: int) -> str:
        """The year that is meant by the 80 of "1979–80", and by "20181": in running text that is
        2018 with the mark of a footnote."""
        text, before = self.words[at].text, self.words[at - 1]
        if at and before.is_year and self.gaps[at] in ("-", "–") and len(text) == 2:
            return before.text[:2] + text if (before.text + text).isdecimal() else ""
        in_prose = len(self) > 7 or (at and before.is_numeric)
        return text[:4] if in_prose and _YEAR_AND_NOTE.fullmatch(text) else ""

    def span(self, first: int, last: int) -> str:
        rest = (self.gaps[at] + self.words[at].text for at in range(first + 1, last + 1))
        return self.words[first].text + "".join(rest)

    def offsets(self, first: int, last: int) -> tuple[int, int]:
        """Where in the text the first word begins, and the last ends."""
        start = len("".join([*self.gaps[: first + 1], *[w.text for w in self.words[:first]]]))
        return start, start + len(self.span(first, last))

    def is_decade(self, at: int) -> bool:
        plural = self.gaps[at + 1] in ("", "'", "’") and self.is_any(at + 1, {"s"})
        return self.words[at].is_year and plural

    def holds(self, word: Word) -> bool:
        return not self.forms.isdisjoint(word.forms)

    def is_any(self, at: int, words: set[str]) -> bool:
        """Accents count here: "ou" is not "où"."""
        return 0 <= at < len(self) and self.lowered[at] in words

    def has_any(self, words: set[str]) -> bool:
        return not words.isdisjoint(self.lowered)

    def says(self, at: int, words: list[str]) -> bool:
        return self.lowered[at : at + len(words)] == words

    def joined(self, at: int) -> bool:
        """Whether that word follows another with no punctuation but that of "St. Paul"."""
        if not 0 < at < len(self.words):
            return False
        gap, before = self.gaps[at], self.words[at - 1]
        if gap == " " or _JOINS.fullmatch(gap):
            return True
        short = before.capital and before.text.istitle() and len(before.text) <= 2
        return gap.strip() == "." and (short or (before.month and len(before.text) <= 4))

    def begins_sentence(self, at: int) -> bool:
        return at == 0 or (bool(_ENDS_SENTENCE.search(self.gaps[at])) and not self.joined(at))

    def begins_clause(self, at: int) -> bool:
        return self.begins_sentence(at) or bool(_ENDS_CLAUSE.search(self.gaps[at]))

    def sentence(self, at: int) -> range:
        first, end = at, at + 1
        while not self.begins_sentence(first):
            first -= 1
        while end < len(self) and not self.begins_sentence(end):
            end += 1
        return range(first, end)

    def is_content(self, at: int) -> bool:
        """A stop word is content where a capital marks it, as in "vitamin A" and "The Who"."""
        word = self.words[at]
        return not word.stop or (word.capital and not self.begins_sentence(at))

    def is_name(self, at: int) -> bool:
        """Whether the word is part of a name. A sentence's first capital does not show that."""
        word = self.words[at]
        if word.number is not None or (word.stop and not self.language.qualifies(word)):
            return False
        if word.capital and not self.begins_sentence(at):
            return True
        if not word.capital and self.has_capitals:
            return False
        given = word.proper and word.plain in given_names()
        return (
            given
            or not word.common
            or (word.weight > GENERIC_WEIGHT and word.capital)
            or self.language.qualifies(word)
        )

    def word_beside(self, at: int, step: int) -> list[int]:
        """The next word on that side (-1 or 1), if no punctuation parts them."""
        return [at + step] if self.joined(max(at, at + step)) else []

    def name_beside(self, at: int, step: int) -> list[int]:
        """The rest of a name on that side. It may go on after a particle: "Soudan du Sud"."""
        found: list[int] = []
        while self.joined(max(at, at + step)):
            at += step
            word = self.words[at]
            if self.is_name(at) or (word.is_initials and not self.begins_sentence(at)):
                found.append(at)
            elif not (step > 0 and word.text in self.language.particles):
                break
        return found

    @cached_property
    def lowered(self) -> list[str]:
        return [word.lowered for word in self.words]

    @cached_property
    def plains(self) -> list[str]:
        return [word.plain for word in self.words]

    @cached_property
    def letters(self) -> str:
        return "".join(self.plains)

    @cached_property
    def has_capitals(self) -> bool:
        return not self.text.islower()
