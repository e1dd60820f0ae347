"""Why a mention of the gold answer may still not be the answer's claim."""

import re
from collections.abc import Sequence
from itertools import takewhile

from answerlens.grading.languages import GENERIC_WEIGHT, given_names
from answerlens.grading.matching import SHORT_ANSWER, Gold, Match
from answerlens.grading.spelling import is_unspaced
from answerlens.grading.texts import Text

_OPTIONS = re.compile(r"(?<!\w)[Aa][).:] .*(?<!\w)[Bb][).:] ", re.DOTALL)
LONGEST_BARE_LIST = 20  # words
_ENDS_CLAUSE = re.compile(r"[,()—–]| - ")


def is_common_word(question: Text, answer: Text, gold: Gold, match: Match) -> bool:
    """ "A nice village" does not name Nice, nor "let us" the US."""
    at, word = match.first, answer.words[match.first]
    if match.last > at or len(answer) == 1:
        return False
    wanted = gold.words[gold.keys[0]]
    if word.number is not None:  # "one of the planets with 2 moons"
        others = (each for each in answer.words if each.number is not None and not each.stop)
        return word.stop and any(not question.holds(each) for each in others)
    if gold.only_stop_words and not wanted.capital:  # "no doubt"
        return wanted.weight < 1 and answer.joined(at + 1) and at > 0
    if wanted.capital and (word.stop or (wanted.is_initials and word.common)):
        opens = answer.begins_sentence(at) and answer.joined(at + 1)
        return not word.capital or (word.stop and opens)
    if word.capital or not (wanted.capital and word.common):
        return False
    modifies = answer.joined(at + 1) and not answer.words[at + 1].stop
    if wanted.proper and modifies and not word.forms & answer.language.known_languages:
        return True
    return (
        word.weight < GENERIC_WEIGHT
        and answer.has_capitals
        and question.has_any(answer.language.wheres)
    )


def is_in_longer_name(question: Text, answer: Text, gold: Gold, match: Match) -> bool:
    """ "New York" does not name York, nor "Latin America" Latin. Hugo may be "Victor Hugo"."""
    language = answer.language
    if not (gold.is_proper and match.whole) or len(gold.keys) > 2:
        return False
    if len(gold.keys) > 1 and gold.is_person:
        return False
    before, after = (
        [answer.words[at] for at in answer.name_beside(edge, step)[:1] if answer.is_name(at)]
        for edge, step in ((match.first, -1), (match.last, 1))
    )
    before, after = ([w for w in side if not question.holds(w)] for side in (before, after))
    if any(map(language.qualifies, before)):
        return True
    if len(gold.keys) > 1 or question.has_any(language.whos):
        return False
    if before and before[0].plain in given_names() and question.has_any(language.wheres):
        return True
    if not after:
        return False
    if language.qualifies(after[0]) or gold.words[gold.keys[0]].forms & language.known_names:
        return True
    return not after[0].is_generic and not gold.is_person and answer.joined(match.last + 1)


def repeats_question(question: Text, answer: Text, match: Match) -> bool:
    """Whether these words are only the question's, said again. They are an answer too where they
    stand alone: the capital of Singapore is Singapore."""
    said = answer.words[match.first : match.last + 1]
    if not all(map(question.holds, said)):
        return False
    for step, edge in ((-1, match.first), (1, match.last)):
        for asked, word in enumerate(question.words):
            if word.same(answer.words[edge]) and _goes_on_alike(
                question, asked, answer, edge, step
            ):
                return True
    # "Singapore's capital is Jurong"
    sentence = answer.sentence(match.last)
    after = range(match.last + 1, sentence.stop)
    nearest = [
        next((at for at in places if answer.is_content(at)), None)
        for places in (range(match.first - 1, sentence.start - 1, -1), after)
    ]
    asks = any(at is not None and question.holds(answer.words[at]) for at in nearest)
    return (asks or len(said) > 1) and any(
        answer.is_name(at) and not question.holds(answer.words[at])
        for at in takewhile(lambda at: "," not in answer.gaps[at], after)
    )


def _goes_on_alike(question: Text, asked: int, answer: Text, at: int, step: int) -> bool:
    """Whether both texts go on with the same words, up to one that is no stop word."""
    while answer.joined(max(at, at + step)) and 0 <= asked + step < len(question):
        at, asked = at + step, asked + step
        word, other = answer.words[at], question.words[asked]
        if at == len(answer) - 1 and not word.stop and other.plain.startswith(word.plain):
            return True  # the end of the answer cut it off
        if not word.same(other):
            break
        if not word.stop:
            return True
    return False


def is_negated(question: Text, answer: Text, match: Match, negations: Sequence[list[str]]) -> bool:
    """A negation reaches to the end of its clause, and back to a subject just before it."""

    def negation_at(at: int) -> bool:
        return any(
            answer.says(at, words) and not question.has_any({words[0]}) for words in negations
        )

    def breaks(at: int) -> bool:
        return answer.begins_sentence(at) or bool(_ENDS_CLAUSE.search(answer.gaps[at]))

    if not answer.has_any({words[0] for words in negations}):
        return False
    at = match.first
    while not (breaks(at) or answer.is_any(at - 1, answer.language.buts)):
        at -= 1
        if negation_at(at) and not (answer.words[at].capital and not answer.begins_sentence(at)):
            return True
    for at in range(match.last + 1, min(len(answer), match.last + 4)):
        if breaks(at):
            break
        if negation_at(at):
            rest = [each for each in answer.sentence(at) if each > at and answer.is_content(each)]
            asked = [question.holds(answer.words[each]) for each in rest]
            return not answer.is_any(at + 1, answer.language.buts) and (not rest or any(asked[:2]))
        if answer.is_content(at) and answer.words[at].weight > 1:
            break
    return False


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

    items, has_or = [], False
    for step, edge in ((-1, match.first), (1, match.last)):
        while found := _next_item(text, far_end(edge, step), step, named):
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
        if not 0 <= at < len(text) or text.begins_sentence(gap):
            break
        word = text.words[at]
        comma |= "," in text.gaps[gap] or "/" in text.gaps[gap]
        says_or |= text.is_any(at, ors)
        hedge = named and word.text.islower() and word.weight < 2  # "or maybe Paris"
        if not (word.stop or (hedge and (says_or or text.is_any(at + step, ors)))):
            return (at, says_or) if says_or or (comma and passed <= 1) else None
    return None


def is_guess(answer: Text, match: Match, right: Sequence[Match]) -> bool:
    """Whether it is one of several guesses. `right` are the mentions of any gold answer."""
    if answer.has_any({"b"}) and _OPTIONS.search(answer.text):
        return True
    if len(answer) > LONGEST_BARE_LIST and not answer.has_any(answer.language.ors):
        return False
    items, has_or = listed_with(answer, match)
    rivals = [item for item in items if not any(overlap(item, other) for other in right)]
    head = answer.words[match.last]
    if has_or or len(rivals) < 2:
        # In prose, two common nouns are mostly one thing twice: "the uvea or uveal tract".
        is_gloss = len(items) == 1 and "," in answer.text  # "sodium chloride, or salt"
        plain_pair = len(answer) <= SHORT_ANSWER and not is_gloss
        distinct = head.capital or head.is_numeric or plain_pair
        return has_or and bool(rivals) and distinct
    every = sorted([*items, match])
    countries = [
        word.is_initials or not word.forms.isdisjoint(answer.language.known_names)
        for word in (answer.words[item.last] for item in every)
    ]
    is_address = countries[-1] and not any(countries[:-1])
    alone = every[0].first == 0 and every[-1].last == len(answer) - 1
    return alone and not is_address and len(rivals) == len(items)


def overlap(one: Match, other: Match) -> bool:
    return one.first <= other.last and other.first <= one.last
