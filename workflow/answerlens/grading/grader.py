"""The grader that every study uses."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import Literal, NamedTuple

from answerlens.errors import InputError
from answerlens.grading import doubts, lists
from answerlens.grading.codes import base_language
from answerlens.grading.gold import Gold
from answerlens.grading.languages import load_language
from answerlens.grading.matching import Match, find_matches
from answerlens.grading.texts import Text

_AROUND = str.maketrans(dict.fromkeys("()\"'“”.,", " "))
MOST_WRITTEN_OUT = 5  # gold answers; a longer list is taken to come from redirects

type Outcome = Literal["correct", "wrong", "filtered"]


class Verdict(NamedTuple):
    outcome: Outcome
    reason: str = ""  # why it was filtered
    gold: str = ""  # the gold answer that the answer names
    start: int = -1  # the characters of the answer that name it
    end: int = -1


class Grader:
    def __init__(self, language: str = "en", negations: Iterable[str] | None = None) -> None:
        """`negations` replace the language's own."""
        self.language = own = load_language(base_language(language))
        self.negations = list(own.negations if negations is None else negations)
        if negations is None and not self.negations:
            warnings.warn(
                f"No negations are listed for {language!r}, so a negated answer can pass as "
                "correct. Give them in `recall.grading.negations`, or to `Grader`.",
                stacklevel=2,
            )
        self._negations = list(filter(None, map(own.lowered, self.negations)))
        self._question = lru_cache(16)(partial(Text, language=own))
        self._gold = lru_cache(1024)(partial(Gold, language=own))

    def judge(self, question: str, answer: str, gold: Sequence[str]) -> Verdict:
        """The outcome, with the first mention of a gold answer that decides it."""
        asked, said = self._question(question), Text(answer, self.language)
        found = [
            (match, name)
            for name in gold
            for parsed in [self._gold(name)]
            for match in find_matches(asked, said, parsed)
            if not doubts.is_homonym(asked, said, parsed, match)
        ]
        for name in gold:  # a symbol, such as "*", has no words
            if not self._gold(name).words and name.strip() in answer.translate(_AROUND).split():
                start = answer.index(name.strip())
                return Verdict("correct", "", name, start, start + len(name.strip()))
        found.sort(key=lambda each: (each[0].first, -each[0].last, not each[0].whole))
        right = [match for match, _ in found]
        verdict = Verdict("wrong")
        for match, name in found:
            if len(gold) > MOST_WRITTEN_OUT and _is_stray(asked, said, self._gold(name), match):
                continue
            reason = self._doubt(asked, said, self._gold(name), match, right)
            if not reason:
                return Verdict("correct", "", name, *said.offsets(match.first, match.last))
            if verdict.outcome == "wrong" and match.whole:
                verdict = Verdict("filtered", reason, name, *said.offsets(match.first, match.last))
        return verdict

    def _doubt(
        self, question: Text, answer: Text, gold: Gold, match: Match, right: Sequence[Match]
    ) -> str:
        is_negated = partial(doubts.is_negated, question, answer, gold, self._negations)
        if doubts.is_in_longer_name(question, answer, gold, match):
            return "longer name"
        if is_negated(match):
            return "negation"
        if doubts.is_taken_back(question, answer, match, right):
            return "negation"
        if lists.is_guess(question, answer, match, right):
            return "choice"
        if others := lists.other_options(question, gold):
            is_chosen = lists.is_chosen(question, answer, match, right, others, is_negated)
            return "" if is_chosen else "choice"
        return "repeat" if doubts.repeats_question(question, answer, gold, match) else ""


def _is_stray(question: Text, answer: Text, gold: Gold, match: Match) -> bool:
    """A long list spells out the forms that will do, and often has the question's own subject. So
    part of one of its names proves nothing, and nor do the question's words in an answer that
    has others."""
    new = [at for at, word in enumerate(answer.words) if not question.holds(word)]
    new = list(filter(answer.is_content, new))
    is_echo = bool(new) and not any(match.first <= at <= match.last for at in new)
    return not match.whole or (is_echo and not lists.other_options(question, gold))


@cache
def load_grader(language: str = "en") -> Grader:
    return Grader(language)


def grade(question: str, answer: str | None, gold: Sequence[str], language: str = "en") -> Outcome:
    """Whether `answer` gives one of the `gold` answers, as people would judge it.

    `filtered` means that it names one without claiming it, as in a negation or a list of guesses.
    """
    answer = "" if answer is None else answer
    if isinstance(gold, Mapping | bytes) or not isinstance(gold, Iterable):
        raise InputError(f"`gold` takes a text or a list of texts, not {repr(gold)[:40]}.")
    names = [gold] if isinstance(gold, str) else list(gold)
    for name, text in [("question", question), ("answer", answer), *(("gold", n) for n in names)]:
        if not isinstance(text, str):
            raise InputError(f"`{name}` takes text, not {repr(text)[:40]}.")
    if not any(name.strip() for name in names):
        raise InputError("`gold` has no answer to compare with.")
    try:
        grader = load_grader(language)
    except ValueError as error:
        raise InputError(f"`language`: {error}.") from None
    return grader.judge(question, answer, names).outcome
