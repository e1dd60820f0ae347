"""Numbers in digits, in Roman numerals and in words. The words are Unicode CLDR's."""

import re
from collections.abc import Sequence
from decimal import Decimal

from unicode_rbnf import FormatPurpose, RbnfEngine

from answerlens.grading.spelling import is_unspaced, plain

_UNITS = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
ROMAN = {"X" * (number // 10) + _UNITS[number % 10]: number for number in range(1, 40)}
_SCALES = (100, 10**3, 10**6, 10**9, 10**12)
_DIGITS = re.compile(r"[-−]?\d(?:[\d.,\s]*\d)?")


def from_digits(text: str, decimal_comma: bool) -> Decimal | None:
    if not (found := _DIGITS.match(text)):
        return None
    digits = re.sub(r"\s", "", found[0]).replace("−", "-")
    if decimal_comma:
        digits = re.sub(r"(?<!^0)\.(?=\d{3}(?!\d))", "", digits)
        digits = re.sub(r"[.,](?=.*[.,])", "", digits).replace(",", ".")
    return Decimal(re.sub(r",|\.(?=.*\.)", "", digits))


class NumberWords:
    """A language's cardinals and ordinals, in every case and gender."""

    def __init__(self, code: str) -> None:
        self.values: dict[tuple[str, ...], int] = {}
        self.ordinals: set[str] = set()
        self.ordinal_endings: set[str] = set()  # as in 4th
        if code in RbnfEngine.get_supported_languages():
            self._learn(RbnfEngine.for_language(code))
        self.first_words = {words[0] for words in self.values}

    def _learn(self, engine: RbnfEngine) -> None:
        purposes = {FormatPurpose.from_ruleset_name(name) for name in engine.rulesets}

        def spell(number: int, purpose: FormatPurpose) -> list[str]:
            if purpose not in purposes:
                return []
            texts = engine.format_number(number, purpose).text_by_ruleset.values()
            return [text for text in texts if not is_unspaced(text)]

        def words(text: str) -> tuple[str, ...]:
            return tuple(map(plain, re.split(r"[\s-]+", text)))

        for number in [*range(100), *range(100, 1001, 100)]:
            for text in spell(number, FormatPurpose.CARDINAL):
                self.values.setdefault(words(text), number)
        for scale in _SCALES:
            for count in (1, 2, 5):  # the plural may depend on the count
                for text in spell(count * scale, FormatPurpose.CARDINAL):
                    if len(found := words(text)) == 2:
                        self.values.setdefault(found[1:], scale)
        for number in range(1, 101):
            for text in spell(number, FormatPurpose.ORDINAL):
                if text[0].isdigit():
                    self.ordinal_endings.add(text.lstrip("0123456789"))
                elif words(text) not in self.values:
                    self.values[words(text)] = number
                    self.ordinals.add(words(text)[-1])

    def read(
        self, words: Sequence[str], digits: Decimal | None, conjunction: set[str]
    ) -> tuple[Decimal, int]:
        """The number with which `words` begin, and how many of them it takes. `digits` is the
        value of the first if it is in digits, as in "2.5 million"."""
        total, group, used = Decimal(0), digits or Decimal(0), int(digits is not None)
        room = 0 if used else 1000  # what may still be added
        while used < len(words) and not (used and words[used - 1] in self.ordinals):
            start = used + (used > 0 and room >= 100 and words[used] in conjunction)
            phrases = (tuple(words[start:end]) for end in range(len(words), start, -1))
            if not (phrase := next(filter(self.values.__contains__, phrases), None)):
                break
            value = self.values[phrase]
            if value in _SCALES and len(phrase) == 1 and group < value:
                group, room = (group or Decimal(1)) * value, value
                if value > 100:
                    total, group = total + group, Decimal(0)
            elif value < room or not used:
                group, room = group + value, 100 if value >= 100 else 0
            elif digits is None and not total and 13 <= group <= 20 and 10 <= value < 100:
                group = group * 100 + value  # a year
            else:
                break
            used = start + len(phrase)
        return total + group, used
