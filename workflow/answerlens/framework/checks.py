"""What an interval says about a claim: that it is so, that it is not, or nothing yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from math import inf, isnan, nan

import pandas as pd

from answerlens.analysis.intervals import ALPHA
from answerlens.framework.evidence import formatted, p_value


class Finding(IntEnum):
    """What a check says of a claim. Several checks together give the least of their findings."""

    REFUTED = 0
    UNDECIDED = 1
    SHOWN = 2


@dataclass(frozen=True)
class Check:
    """A number that a claim puts `above` one bound and `below` another.

    An interval around 0 could never refute "above 0". It does once it also rules out every effect
    larger than `negligible`.
    """

    name: str
    figures: str
    value: float
    low: float
    high: float
    above: float = -inf
    below: float = inf
    negligible: float = 0

    @classmethod
    def of(cls, name: str, row: pd.Series, column: str, layout: str, **bounds: float) -> Check:
        """The check of a row's `column`, with its `_low` and `_high` where the row has them."""
        value, low, high = (float(row.get(column + end, nan)) for end in ("", "_low", "_high"))
        return cls(name, formatted(row, column, layout), value, low, high, **bounds)

    @classmethod
    def significance(cls, name: str, p: float) -> Check:
        """A small p-value shows an effect, and a large one refutes nothing."""
        return cls(name, p_value(p), p, 0, p, below=ALPHA)

    @property
    def finding(self) -> Finding:
        """A missing interval decides nothing, as no comparison with NaN is true."""
        if self.above < self.low and self.high < self.below:
            return Finding.SHOWN
        if self.high <= self.above + self.negligible or self.low >= self.below - self.negligible:
            return Finding.REFUTED
        return Finding.UNDECIDED

    def __str__(self) -> str:
        return f"{self.name}: {self.figures}"

    def explain(self) -> str:
        """What this check finds, with its threshold and its number."""
        if isnan(self.low) or isnan(self.high):
            return f"{self.name} has no interval: {self.figures}"
        bounds = [("above", self.above), ("below", self.below)]
        wanted = " and ".join(f"{side} {at:g}" for side, at in bounds if abs(at) < inf)
        wanted = wanted.replace("-", "−")
        verb = ("is not", "is not shown to be", "is")[self.finding]
        if self.finding == Finding.REFUTED and self.high > self.above and self.low < self.below:
            wanted += f" by as much as {self.negligible:g}"
        return f"{self.name} {verb} {wanted}: {self.figures}"


@dataclass(frozen=True)
class Test:
    """A claim under one protocol. One check can refute it, and it takes all of them to show it."""

    checks: Sequence[Check]
    context: str = ""  # printed after the checks, and decides nothing
    lens: str = ""

    @property
    def finding(self) -> Finding:
        return min(check.finding for check in self.checks)

    @property
    def figures(self) -> str:
        return f"{_sentence(list(map(str, self.checks)))} {self.context}".strip()

    def explain(self) -> str:
        """The checks that decide: all that show the claim, or those that stand in its way."""
        return _sentence([c.explain() for c in self.checks if c.finding == self.finding])


def _sentence(parts: Sequence[str]) -> str:
    """Clauses as one sentence, which the page takes apart again at its semicolons."""
    text = "; ".join(parts)
    return f"{text[0].upper()}{text[1:]}."
