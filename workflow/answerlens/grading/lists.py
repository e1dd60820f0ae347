"""Lists: an answer's several guesses, and the options that a question offers."""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile

from answerlens.grading.gold import Gold
from answerlens.grading.matching import MOST_PLACES, SHORT_ANSWER, Match, find_matches
from answerlens.grading.spelling import is_unspaced
from answerlens.grading.texts import Text

LONGEST_BARE_LIST = 20  # words; a longer answer that lists things is explaining
MOST_ITEMS = 12  # more would change no verdict
_OPTIONS = re.compile(r"(?<!\w)[Aa][).:] .*(?<!\w)[Bb][).:] ", re.DOTALL)
_SEPARATOR = re.compile(r"[,/;?]")


def listed_with(text: Text, match: Match) -> tuple[list[Match], bool]:
    """The items that commas and "or" join to the match, and whether there is an "or"."""
    head = text.words[match.first]
    if is_unspaced(head.text):  # where an item ends is not known
        return [], False
    named = head.capital and not (text.begins_sentence(match.first) and head.is_generic)

    def far_end(at: int, step: int) -> int:
        return [at, *text.name_beside(at, step)][-1] if named else at

    def is_alike(at: int) -> bool:
        word = text.words[at]
        if head.is_numeric or word.is_numeric:
            return (head.is_numeric, head.is_year) == (word.is_numeric, word.is_year)
        opens = text.begins_sentence(at) or text.begins_sentence(match.first)
        return not word.stop and (word.capital == head.capital or opens)

    items: list[Match] = []
    has_or = False
    for step, edge in ((-1, match.first), (1, match.last)):
        while len(items) < MOST_ITEMS and (
            found := _next_item(text, far_end(edge, step), step, named)
        ):
            edge, says_or = found
            if not is_alike(edge):
                break
            has_or |= says_or
            ends = (edge, far_end(edge, step))
            items.append(Match(min(ends), max(ends), True))
    return sorted(items), has_or


def _next_item(text: Text, edge: int, step: int, named: bool) -> tuple[int, bool] | None:
    """The near end of a list's next item on that side, and whether "or" leads to it."""
    ors, comma, says_or = text.language.ors, False, False
    for passed, at in enumerate(range(edge + step, edge + 5 * step, step)):
        gap = max(at, at - step)
        if not 0 <= at < len(text) or text.lowered[at] in text.language.negations:
            break
        word, separated = text.words[at], bool(_SEPARATOR.search(text.gaps[gap]))
        if text.begins_sentence(gap) and not (separated and len(text) <= SHORT_ANSWER):
            break
        comma |= separated
        says_or |= text.is_any(at, ors)
        # "or maybe Paris". Beside a number, a word before "or" is its unit.
        may_hedge = (named and (says_or or text.is_any(at + step, ors))) or (
            text.words[edge].is_numeric and text.is_any(at - 1, ors) and not word.is_numeric
        )
        if not (word.stop or (may_hedge and word.text.islower() and word.weight < 2)):
            return (at, says_or) if says_or or (comma and passed <= 1) else None
    return None


def is_guess(question: Text, answer: Text, match: Match, right: Sequence[Match]) -> bool:
    """Whether the match is one of several guesses. `right` are the mentions of any gold answer."""
    if answer.has_any({"b"}) and _OPTIONS.search(answer.text):
        return True
    is_long = len(answer) > LONGEST_BARE_LIST
    if not answer.has_any(answer.language.ors) and (is_long or not _SEPARATOR.search(answer.text)):
        return False
    items, has_or = listed_with(answer, match)
    rivals = [item for item in items if not any(map(item.overlaps, right))]
    head = answer.words[match.last]
    if not rivals:
        return False
    if has_or:
        # Two common nouns are mostly one thing twice: "sodium chloride, or table salt".
        is_bare = len(answer) <= SHORT_ANSWER and "," not in answer.text
        return head.capital or head.is_numeric or is_bare or (len(rivals) > 1 and not is_long)
    every = sorted([*items, match])
    if is_long or rivals != items or len(every) < 3 or _is_address(answer, every):
        return False
    if any(map(answer.is_content, range(every[0].first))):
        return False
    is_place = match == every[-1] and question.has_any(answer.language.wheres)
    claims_all = answer.is_any(every[-1].first - 1, answer.language.ands)
    return len(every) > 3 or not (match == every[0] or is_place or claims_all)


def _is_address(text: Text, items: Sequence[Match]) -> bool:
    """It leads to a country, or through such a name as "Lee County"."""
    language, ends = text.language, [text.words[item.last] for item in items]
    countries = [word.is_initials or bool(word.forms & language.known_names) for word in ends]
    return (countries[-1] and not any(countries[:-1])) or any(
        item.last > item.first and (word.is_generic or word.stop)
        for item, word in zip(items[1:], ends[1:], strict=True)
    )


def other_options(question: Text, gold: Gold) -> set[str]:
    """Where the question offers the gold answer as a choice, the forms of the other options."""
    if not question.has_any(question.language.ors):
        return set()
    return {
        form
        for match in find_matches(question, question, gold)
        for items, has_or in [listed_with(question, match)]
        if has_or
        for item in items
        for word in question.words[item.first : item.last + 1]
        if not gold.holds(word)
        for form in word.forms
    }


def is_chosen(
    question: Text,
    answer: Text,
    match: Match,
    right: Sequence[Match],
    others: set[str],
    is_negated: Callable[[Match], bool],
) -> bool:
    """Of a question's options, an answer chooses the first that it names alone and affirms."""
    rivals: list[Match] = []
    for at in [at for at, word in enumerate(answer.words) if others & word.forms][:MOST_PLACES]:
        goes_on = rivals and rivals[-1].last == at - 1 and answer.joined(at)
        rivals.append(Match(rivals.pop().first if goes_on else at, at))
    conjunctions = answer.language.ands | answer.language.ors

    def are_paired(one: Match, other: Match) -> bool:
        """As in "the Nile and the Danube"."""
        at, end = min(one.last, other.last) + 1, max(one.first, other.first)
        if not (0 < end - at <= 3 and answer.is_any(at, conjunctions)):
            return False
        is_tight = answer.joined(at) or answer.is_any(at, answer.language.ors)
        return is_tight and all(word.stop for word in answer.words[at + 1 : end])

    def is_affirmed(option: Match, against: Sequence[Match]) -> bool:
        is_alone = not any(are_paired(option, other) for other in against)
        return is_alone and is_negated(option) == _is_opposite(question, answer, option)

    earlier = (rival for rival in rivals if rival.first < match.first)
    return is_affirmed(match, rivals) and not any(
        is_affirmed(rival, [*right, *rivals]) for rival in earlier
    )


def _is_opposite(question: Text, answer: Text, option: Match) -> bool:
    """Whether the option is called "shorter" where the question asks for the longer."""
    after = range(option.last + 1, min(len(answer), option.last + SHORT_ANSWER))
    clause = [answer.words[at] for at in takewhile(lambda at: not answer.begins_clause(at), after)]
    asked, said = (
        {form for word in words if not word.capital for form in word.forms}
        for words in (question.words, clause)
    )
    turns = sum(
        bool(asked & one and said & other) and not (asked & other or said & one)
        for ends in answer.language.opposites
        for one, other in (ends, ends[::-1])
    )
    return turns % 2 == 1  # "less short" turns twice
