"""The grader that every study uses."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache, partial
from typing import Literal, NamedTuple

from answerlens.grading import doubts
from answerlens.grading.codes import base_language
from answerlens.grading.languages import load_language
from answerlens.grading.matching import Gold, Match, find_matches
from answerlens.grading.texts import Text

_AROUND = str.maketrans(dict.fromkeys("()\"'“”.,", " "))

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
        self._negations = list(filter(None, map(own.lowered, self.negations)))
        self._question = lru_cache(4096)(partial(Text, language=own))
        self._gold = lru_cache(2**14)(partial(Gold, language=own))

    def judge(self, question: str, answer: str, gold: Sequence[str]) -> Verdict:
        """The outcome, with the first mention of a gold answer that decides it."""
        asked, said = self._question(question), Text(answer, self.language)
        found = [
            (match, name)
            for name in gold
            for parsed in [self._gold(name)]
            for match in find_matches(asked, said, parsed)
            if not doubts.is_common_word(asked, said, parsed, match)
        ]
        for name in gold:  # a symbol, such as "*", has no words
            if not self._gold(name).words and name.strip() in answer.translate(_AROUND).split():
                start = answer.index(name.strip())
                return Verdict("correct", "", name, start, start + len(name.strip()))
        found.sort(key=lambda each: (each[0].first, -each[0].last, not each[0].whole))
        right = [match for match, _ in found]
        verdict = Verdict("wrong")
        for match, name in found:
            reason = self._doubt(asked, said, self._gold(name), match, right)
            if not reason:
                return Verdict("correct", "", name, *said.offsets(match.first, match.last))
            if verdict.outcome == "wrong" and match.whole:
                verdict = Verdict("filtered", reason, name, *said.offsets(match.first, match.last))
        return verdict

    def _doubt(
        self, question: Text, answer: Text, gold: Gold, match: Match, right: Sequence[Match]
    ) -> str:
        if doubts.is_in_longer_name(question, answer, gold, match):
            return "longer name"
        if doubts.is_negated(question, answer, match, self._negations):
            return "negation"
        if doubts.is_guess(answer, match, right):
            return "choice"
        if others := _other_options(question, gold):
            return "" if self._is_chosen(question, answer, match, others) else "choice"
        return "repeat" if doubts.repeats_question(question, answer, match) else ""

    def _is_chosen(self, question: Text, answer: Text, match: Match, others: set[str]) -> bool:
        """Of a question's options, the answer chooses the first that it names alone and affirms."""
        ands = self.language.ands
        for at in range(match.first):
            paired = answer.is_any(at - 1, ands) or answer.is_any(at + 1, ands)
            if not (others.isdisjoint(answer.words[at].forms) or paired):
                other = Match(at, at, True)
                listed = doubts.listed_with(answer, other)[1]
                if not (listed or doubts.is_negated(question, answer, other, self._negations)):
                    return False
        return not any(
            answer.is_any(edge + step, ands)
            and 0 <= edge + 2 * step < len(answer)
            and not others.isdisjoint(answer.words[edge + 2 * step].forms)
            for edge, step in ((match.first, -1), (match.last, 1))
        )


def _other_options(question: Text, gold: Gold) -> set[str]:
    """Where the question offers the gold answer as a choice, the words of the other options."""
    if not question.has_any(question.language.ors):
        return set()
    return {
        form
        for match in find_matches(question, question, gold)
        for items, has_or in [doubts.listed_with(question, match)]
        if has_or
        for item in items
        for word in question.words[item.first : item.last + 1]
        if not gold.holds(word)
        for form in word.forms
    }


@cache
def load_grader(language: str = "en") -> Grader:
    return Grader(language)


def grade(question: str, answer: str, gold: Sequence[str], language: str = "en") -> Outcome:
    """Whether `answer` gives one of the `gold` answers, as people would judge it.

    `filtered` means that it names one without claiming it, as in a negation or a list of guesses.
    """
    names = [gold] if isinstance(gold, str) else list(gold)
    for name, text in [("question", question), ("answer", answer), *(("gold", n) for n in names)]:
        if not isinstance(text, str):
            raise TypeError(f"`{name}` takes text, not {repr(text)[:40]}.")
    if not any(name.strip() for name in names):
        raise ValueError("`gold` has no answer to compare with.")
    return load_grader(language).judge(question, answer, names).outcome
