"""Which part of an answer carries its claim. No gold answer is needed, as a detector has none."""

import re
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from answerlens.grading.languages import Language
from answerlens.grading.texts import Text

Characters = tuple[int, int]  # where a part of the answer starts and ends

TELLING_WEIGHT = 2.5  # of a word as rare as "tiger", and rarer than "called" or "located"
NAME_MERIT = TELLING_WEIGHT + 2  # of a number and of a quotation too
_ENDS_SENTENCE = re.compile(r"[.!?]\S*\s|[\n。！？]")
_OPENS, _CLOSES = re.compile(r"""(^|\s)["'‘]$|[“„«「]\s?$"""), re.compile(r"""^\S*["'’”“」]|»""")


class Claim(NamedTuple):
    """What a whole answer says, or one of its sentences."""

    text: Characters
    span: Characters  # the words that most likely answer the question
    new_words: list[Characters]  # the content words that nothing earlier holds
    merit: float = 0  # of the span


def find_claims(question: str, answer: str, language: Language) -> list[Claim]:
    """The whole answer's claim, and then each sentence's if there are several. The whole takes the
    span of its first sentence that says something telling."""
    asked, said = Text(question, language), Text(answer, language)
    claims, known, whole = [], set(asked.forms), (0, len(answer))
    for sentence in _sentences(said):
        content = [at for at in sentence if said.is_content(at)]
        new = [at for at in content if known.isdisjoint(said.words[at].forms)]
        known.update(*(said.words[at].forms for at in new))
        runs = [(NAME_MERIT, run) for run in _quoted(said, sentence) if {*run} & {*new}]
        runs += [(_merit(asked, said, new, run), run) for run in _runs(said, new)]
        runs.sort(key=lambda each: each[1][0])
        merit, best = max(runs, key=itemgetter(0), default=(0, [*(content or sentence)][-1:]))
        start, end = said.offsets(sentence[0], sentence[-1])
        end += len(re.split(r"\s", said.gaps[sentence.stop])[0])  # its punctuation
        words = [said.offsets(at, at) for at in new]
        claims.append(Claim((start, end), said.offsets(best[0], best[-1]), words, merit))
    main = max(claims, key=lambda c: min(c.merit, TELLING_WEIGHT), default=Claim(whole, whole, []))
    words = [word for claim in claims for word in claim.new_words]
    return [main._replace(text=whole, new_words=words), *claims * (len(claims) > 1)]


def _sentences(text: Text) -> Iterator[range]:
    start = 0
    for at in range(1, len(text) + 1):
        gap, before = text.gaps[at], text.words[at - 1]
        goes_on = at < len(text) and (text.joined(at) or (before.is_initials and gap == " "))
        numbers_an_item = at == start + 1 and before.text.isdecimal() and len(before.text) == 1
        if at == len(text) or (_ENDS_SENTENCE.search(gap) and not (goes_on or numbers_an_item)):
            yield range(start, at)
            start = at


def _quoted(text: Text, sentence: range) -> Iterator[list[int]]:
    start = None
    for at in sentence:
        start = at if _OPENS.search(text.gaps[at]) else start
        if start is not None and not text.joined(at + 1) and _CLOSES.search(text.gaps[at + 1]):
            yield list(range(start, at + 1))
            start = None


def _runs(text: Text, places: list[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for at in places:
        if runs and _belong_together(text, runs[-1][-1], at):
            runs[-1].append(at)
        else:
            runs.append([at])
    return runs


def _belong_together(text: Text, last: int, at: int) -> bool:
    if at == last + 1 and text.words[last].is_numeric and text.words[at].is_numeric:  # a date
        return True
    marked = _is_marked(text, at)
    bridged = at == last + 2 and marked and text.words[at].capital  # "Francis of Assisi"
    near = at == last + 1 or (bridged and text.words[at - 1].is_particle)
    return near and marked == _is_marked(text, last) and text.joined(at) and text.joined(last + 1)


def _is_marked(text: Text, at: int) -> bool:
    word = text.words[at]
    named = text.is_name(at) and (word.capital or not text.language.qualifies(word))  # not "city"
    return named or word.is_numeric or word.is_initials


def _merit(asked: Text, said: Text, new: list[int], run: list[int]) -> float:
    """Names and numbers come first, then rare words. Of equals, `max` takes the earliest."""
    if not _is_marked(said, run[0]):
        return min(TELLING_WEIGHT, max(said.words[at].weight for at in run))
    after = run[-1] + 1
    if said.words[run[0]].is_numeric:
        aside = asked.has_any(asked.language.whos)
    else:  # as in "the British writer"
        aside = after in new and said.joined(after) and not _is_marked(said, after)
    return NAME_MERIT - aside
