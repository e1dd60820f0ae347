"""Where an answer names a gold answer, in whole or by a part that people accept."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, chain, islice
from typing import NamedTuple

from answerlens.grading.gold import Gold
from answerlens.grading.languages import GENERIC_WEIGHT, Language, Word, given_names
from answerlens.grading.texts import Text

LONGEST_NAME = 4  # words; a longer gold answer is a phrase
MOST_PLACES = 100  # of a gold answer's words, so that a model that loops costs little
SHORT_ANSWER = 8  # words
PHRASE_SHARE = 0.25  # of a phrase's words, weighted by their rarity
NAMES_SHARE = 0.5  # of a long title, or of several names
TITLE_WEIGHT = 2.6  # "President" and "Senator" are commoner than this
MODIFIER_WEIGHT = 2.3  # "killer" is rarer than this
LONE_NAME_WEIGHT = 3.1  # "Napoleon" is rarer than this, and "George" is not


class Match(NamedTuple):
    first: int  # the answer's words
    last: int
    whole: bool = True

    def overlaps(self, other: Match) -> bool:
        return self.first <= other.last and other.first <= self.last


def find_matches(question: Text, answer: Text, gold: Gold) -> list[Match]:
    """The whole mentions and then the partial ones, each from left to right."""
    if not gold.keys:
        return []
    held = [gold.words[at].forms for at in gold.keys if answer.holds(gold.words[at])]
    wanted = frozenset().union(*held)
    searched = enumerate(answer.words if held else ())
    places = [at for at, word in searched if not wanted.isdisjoint(word.forms)][:MOST_PLACES]
    found = list(_whole(answer, gold, places)) if len(held) == len(gold.keys) else []
    if not found:
        found = list(islice(_respelled(answer, gold), MOST_PLACES))
    if not (gold.has_parts and places):
        return found
    runs = [
        run for run in _runs(answer, places) if not any(map(Match(run[0], run[-1]).overlaps, found))
    ]
    if gold.is_proper and len(gold.core) <= LONGEST_NAME and not gold.is_list:
        parts = [run for run in runs if _is_part_of_name(answer, gold, run)]
    elif gold.numeric and len(gold.keys) <= LONGEST_NAME:
        if len(gold.numeric) > 1 and all(gold.words[at].is_year for at in gold.numeric):
            runs = [list(chain(*runs))] if runs else []  # "began in 1966 and ended in 1967"
        parts = [run for run in runs if _is_quantity(question, answer, gold, run)]
    else:
        parts = _phrase(question, answer, gold, runs)
    return found + [
        Match(run[0], run[-1], False)
        for run in parts
        if gold.is_person or not all(question.holds(answer.words[at]) for at in run)
    ]


def _whole(answer: Text, gold: Gold, places: Sequence[int]) -> Iterator[Match]:
    words = gold.words[gold.keys[0] : gold.keys[-1] + 1]
    for at in places:
        said = answer.words[at : at + len(words)]
        if len(said) == len(words) and all(map(Word.same, said, words, strict=True)):
            yield Match(at, at + len(words) - 1, True)


def _respelled(answer: Text, gold: Gold) -> Iterator[Match]:
    """Mentions whose words are cut elsewhere: "Spiderman" for "Spider-Man", or "theenzyme"."""
    if gold.letters not in answer.letters or not gold.letters.isalpha():
        return
    ends = list(accumulate(map(len, answer.plains), initial=0))
    start = -1
    while (start := answer.letters.find(gold.letters, start + 1)) >= 0:
        end = start + len(gold.letters)
        first, last = bisect(ends, start) - 1, bisect(ends, end - 1) - 1
        extra = (
            (first, answer.letters[ends[first] : start]),
            (last, answer.letters[end : ends[last + 1]]),
        )
        if glued := [(answer.words[at], rest) for at, rest in extra if rest]:
            is_mention = len(gold.letters) > 4 and all(
                word.is_unknown
                and len(rest) > 1
                and (part.stop if word.capital else part.weight < 2)
                for word, rest in glued
                for part in [answer.language.word(rest)]
            )
        else:
            stops = (
                answer.words[at].stop and answer.gaps[at + 1] == " " for at in range(first, last)
            )
            is_mention = last - first + 1 != len(gold) and not any(stops)
        if is_mention and all(map(answer.joined, range(first + 1, last + 1))):
            yield Match(first, last, True)


def _runs(answer: Text, places: Sequence[int]) -> list[list[int]]:
    """The places, grouped where no more than two words of a sentence stand between them."""
    runs: list[list[int]] = []
    for at in places:
        near = runs and at - runs[-1][-1] <= 3
        if near and not any(map(answer.begins_sentence, range(runs[-1][-1] + 1, at + 1))):
            runs[-1].append(at)
        else:
            runs.append([at])
    return runs


def _split(answer: Text, gold: Gold, run: Sequence[int]) -> tuple[list[int], list[int]]:
    """The gold answer's keys that the run has, and those that it lacks."""
    forms = frozenset().union(*[answer.words[at].forms for at in run])
    has = [at for at in gold.keys if not forms.isdisjoint(gold.words[at].forms)]
    return has, [at for at in gold.keys if at not in has]


def _may_stand_for(one: Word, other: Word) -> bool:
    """An initial, an abbreviation, a nickname or a slip of spelling."""
    short, long = sorted((one.plain, other.plain), key=len)
    if one.is_numeric or other.is_numeric or not short:
        return False
    letters = iter(long)
    if short[0] == long[0] and len(short) <= 3 and all(letter in letters for letter in short):
        return True
    if any(word.is_initials for word in (one, other)) and short[0] == long[0]:
        return True
    if long.startswith(short) or short in given_names().get(long, ()):
        return True
    return len(set(short) ^ set(long)) <= 3 and SequenceMatcher(None, short, long).ratio() >= 0.8


def _is_title(word: Word, language: Language) -> bool:
    is_name = word.plain in given_names() or language.qualifies(word)
    return word.common and word.weight < TITLE_WEIGHT and not is_name


def _substitutes(answer: Text, gold: Gold, run: Sequence[int], names: bool) -> bool:
    """Whether the answer has a word of its own just where the gold answer has another."""
    has, lacks = _split(answer, gold, run)
    first = gold.words[gold.keys[0]]
    may_have_title = gold.is_person or first.proper or gold.words[has[0]].plain in given_names()

    def is_rival(at: int) -> bool:
        word = answer.words[at]
        if not names:
            # In prose, a common word beside half of a term is mostly just the sentence going on.
            in_prose = len(has) == 1 and len(answer) > SHORT_ANSWER and not gold.numeric
            least = (MODIFIER_WEIGHT if at < run[0] else GENERIC_WEIGHT) if in_prose else 0
            return not word.stop and word.weight > least
        titled = (
            at < run[0] and may_have_title and _is_title(answer.words[run[0] - 1], gold.language)
        )
        return not titled and answer.is_name(at)

    beside = answer.name_beside if names else answer.word_beside
    sides = (
        ([at for at in lacks if at < has[0]], beside(run[0], -1)),
        ([at for at in lacks if at > has[-1]], beside(run[-1], 1)),
        ([at for at in lacks if has[0] < at < has[-1]], set(range(run[0], run[-1])) - set(run)),
    )
    return any(
        missing
        and rivals
        and not any(_may_stand_for(answer.words[a], gold.words[g]) for a in rivals for g in missing)
        for missing, others in sides
        for rivals in [[at for at in others if is_rival(at)]]
    )


def _is_part_of_name(answer: Text, gold: Gold, run: Sequence[int]) -> bool:
    """A surname, or a name without its generic word: "the Pacific"."""
    has, lacks = _split(answer, gold, run)
    language, said = gold.language, [answer.words[at] for at in run]
    numbered = any(answer.words[at].is_numeric for at in answer.word_beside(run[-1], 1))
    if any(at in gold.numeric and (numbered or at in gold.core) for at in lacks):
        return False
    letter = len(gold.words[gold.core[-1]].text) == 1  # "a vitamin" is not "vitamin A"
    if letter and not any(word.capital and len(word.text) == 1 for word in said[1:]):
        return False
    if _substitutes(answer, gold, run, names=True) or _has_other_first_name(answer, gold, run):
        return False
    if len(has) == 1 and answer.has_capitals and said[0].common and not said[0].capital:
        return False
    missing = [at for at in lacks if at in gold.core]
    has = [at for at in has if at in gold.core]
    if not (missing and has):
        return bool(has) and not (lacks and _is_namesake(answer, gold, run[-1] + 1))
    beside = [*answer.name_beside(run[0], -1), *answer.name_beside(run[-1], 1)]
    missing = [
        at
        for at in missing
        if not any(_may_stand_for(answer.words[a], gold.words[at]) for a in beside)
    ]
    kept, dropped = ([gold.words[at] for at in places] for places in (has, missing))
    if gold.is_person and (gold.core[-1] not in missing):
        return True
    if any(language.qualifies(gold.words[at]) and (at < has[0] or len(has) == 1) for at in missing):
        return False
    if len(kept) == 1 and missing and not kept[0].forms.isdisjoint(language.known_names):
        return False
    if gold.core[-1] not in missing:  # a last word that is generic names nothing: "an ocean"
        return not missing or len(kept) > 1 or not kept[0].is_generic
    if all(word.is_generic for word in dropped) and not gold.is_person:
        return _weight(kept) >= _weight(dropped) or len(kept) > 1
    return has == gold.core[:1] and kept[0].weight > LONE_NAME_WEIGHT


def _has_other_first_name(answer: Text, gold: Gold, run: Sequence[int]) -> bool:
    """ "Jennifer Garner" is not "Garner, James". "Dr. Garner" may be."""
    end = gold.core[-1] + 1
    if "," not in gold.gaps[end] or (gold.is_person and len(gold.core) > 1):
        return False
    rest, before = gold.words[end:], [answer.words[at] for at in answer.name_beside(run[0], -1)]
    return any(
        word.plain in given_names() or (not word.common and len(word.plain) > 3) for word in before
    ) and not any(
        _may_stand_for(word, own) for word in [*before, answer.words[run[0]]] for own in rest
    )


def _is_namesake(answer: Text, gold: Gold, after: int) -> bool:
    """ "Paris" will do for "Paris, Texas", and "Paris, France" will not."""
    rest = (gold.words[at] for at in gold.keys if at not in gold.core)
    if gold.is_person or after == len(answer) or any(map(answer.holds, rest)):
        return False
    if answer.words[after].stop and gold.holds(answer.words[after]):  # the same "of"
        return after + 1 < len(answer) and answer.is_name(after + 1)
    return answer.gaps[after] == ", " and answer.is_name(after)


def _is_quantity(question: Text, answer: Text, gold: Gold, run: Sequence[int]) -> bool:
    """A date in any order or by its year alone, or a number with or without its unit."""
    has, lacks = _split(answer, gold, run)
    missing = [at for at in lacks if at in gold.numeric]
    if not missing:
        unsaid = (gold.words[at] for at in lacks if not question.holds(gold.words[at]))
        named = any(word.capital and not word.is_initials for word in unsaid)
        return not (named or _substitutes(answer, gold, run, names=False))
    is_date = any(gold.words[at].month for at in gold.numeric)
    years = [at for at in gold.numeric if (gold.words[at].number or 0) > 31]
    given = years == missing and all(question.holds(gold.words[at]) for at in years)
    if not (is_date and (given or any(at in has for at in years))):
        return False
    near = range(max(0, run[0] - 3), min(len(answer), run[-1] + 2))
    return not any(answer.words[at].is_numeric for at in near if at not in run)


def _phrase(question: Text, answer: Text, gold: Gold, runs: Sequence[list[int]]) -> list[list[int]]:
    """The fullest run, if the answer has enough of the words that the question lacks."""
    if len(gold.keys) < LONGEST_NAME or gold.is_proper:
        runs = [run for run in runs if not _substitutes(answer, gold, run, gold.is_proper)]
    else:
        runs = [run for run in runs if not _is_other_person(answer, gold, run)]
    has, _ = _split(answer, gold, [at for run in runs for at in run])
    new = [at for at in gold.keys if not question.holds(gold.words[at])] or gold.keys
    if not has or any(at not in has for at in gold.numeric if gold.words[at].is_year):
        return []
    share = _weight([gold.words[at] for at in new if at in has])
    least = NAMES_SHARE if gold.is_proper else PHRASE_SHARE
    if share < least * _weight([gold.words[at] for at in new]):
        return []
    return [max(runs, key=lambda run: sum(not question.holds(answer.words[at]) for at in run))]


def _is_other_person(answer: Text, gold: Gold, run: Sequence[int]) -> bool:
    """ "James Moriarty" is no part of "List of James Bond characters"."""
    if len(run) > 1 or not answer.words[run[0]].capital:
        return False
    at = _split(answer, gold, run)[0][0]
    in_name = gold.words[at].capital and (gold.name_beside(at, -1) or gold.name_beside(at, 1))
    return bool(in_name) and _substitutes(answer, gold, run, names=True)


def _weight(words: Sequence[Word]) -> float:
    return sum(word.weight for word in words)
