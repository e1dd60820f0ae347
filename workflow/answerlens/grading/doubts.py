"""Why a mention of the gold answer may still not be the answer's claim."""

from collections.abc import Sequence
from itertools import takewhile

from answerlens.grading.gold import Gold
from answerlens.grading.languages import GENERIC_WEIGHT, given_names
from answerlens.grading.matching import Match
from answerlens.grading.texts import Text


def is_homonym(question: Text, answer: Text, gold: Gold, match: Match) -> bool:
    """ "A nice village" does not name Nice, nor "let us" the US."""
    at, word = match.first, answer.words[match.first]
    if match.last > at or len(answer) == 1:
        return False
    wanted = gold.words[gold.keys[0]]
    if answer.is_any(at + 1, {"++", "#"}) or _is_in_formula(answer, at):
        return True
    if word.number is not None:
        if _is_in_fraction(answer, at) or answer.is_decade(at) > gold.is_decade(gold.keys[0]):
            return True
        # "one of the planets with 2 moons"
        others = (each for each in answer.words if each.number is not None and not each.stop)
        return word.stop and any(not question.holds(each) for each in others)
    if gold.only_stop_words and not wanted.capital:  # "no doubt"
        goes_on = wanted.weight < 1 and answer.joined(at + 1) and at > 0
        return goes_on and not gold.holds(answer.words[at - 1])
    if wanted.capital and (word.stop or (wanted.is_initials and word.common)):
        opens = answer.begins_sentence(at) and answer.joined(at + 1)
        return not word.capital or (word.stop and opens)
    if word.capital or not (wanted.capital and word.common):
        return False
    modifies = answer.joined(at + 1) and not answer.words[at + 1].stop
    if wanted.proper and modifies and not word.forms & answer.language.known_languages:
        return True
    if answer.has_capitals and (
        wanted.month or (wanted.proper and at > 1 and answer.joined(at + 1))
    ):
        return not word.month
    return (
        word.weight < GENERIC_WEIGHT
        and answer.has_capitals
        and question.has_any(answer.language.wheres)
    )


def _is_in_formula(text: Text, at: int) -> bool:
    """As Sb is in "Sb2S3". Digits alone may be the number of a footnote."""
    is_symbol = text.words[at].capital and len(text.words[at].text) <= 2
    return is_symbol and any(
        text.gaps[count] == text.gaps[count + 1] == "" and text.words[count].text.isdigit()
        for count in (at - 1, at + 1)
        if 0 < count < len(text) - 1
    )


def _is_in_fraction(text: Text, at: int) -> bool:
    return not text.words[at].is_year and any(
        text.gaps[max(at, other)] == "/" and text.words[other].number is not None
        for other in (at - 1, at + 1)
        if 0 <= other < len(text)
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
    is_country = bool(gold.words[gold.keys[0]].forms & language.known_names)
    is_place = is_country or question.has_any(language.wheres)
    if is_place and any(word.plain in given_names() or not word.is_generic for word in before):
        return True
    if not after:
        return False
    if is_country or language.qualifies(after[0]):
        return True
    is_suffix = len(after[0].plain) <= 4 and (
        after[0].weight < 2.5 or not after[0].proper
    )  # "Inc", "GmbH"
    return answer.joined(match.last + 1) and not (
        after[0].is_generic or is_suffix or gold.is_person
    )


def repeats_question(question: Text, answer: Text, gold: Gold, match: Match) -> bool:
    """Whether these words are only the question's, said again. They are an answer too where they
    stand alone: the capital of Singapore is Singapore."""
    said = answer.words[match.first : match.last + 1]
    if not all(map(question.holds, said)):
        return not gold.is_proper and _restates(question, answer, match)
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
        (answer.is_name(at) or answer.words[at].weight > 2) and not question.holds(answer.words[at])
        for at in takewhile(lambda at: "," not in answer.gaps[at], after)
    )


def _restates(question: Text, answer: Text, match: Match) -> bool:
    """ "The inventor of the telephone was Edison" claims Edison, though an alias be the rest."""
    before, name = range(answer.sentence(match.first).start, match.first), match.last + 2
    return (
        not any(map(answer.is_content, before))
        and question.holds(answer.words[match.last])
        and answer.joined(name)
        and answer.words[name - 1].stop
        and answer.is_name(name)
        and not question.holds(answer.words[name])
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


def is_taken_back(question: Text, answer: Text, match: Match, right: Sequence[Match]) -> bool:
    """ "Many think it is Canberra, but it is Sydney": the rest says nothing but a rival."""
    language, head = answer.language, answer.words[match.last]
    if language.corrections.isdisjoint(answer.forms):
        return False
    sentence = answer.sentence(match.last)
    after = range(match.last + 1, min(len(answer), sentence.stop + 1))
    turn = next((at for at in after if answer.is_any(at, language.contrasts)), None)
    if turn is None or any(other.first > turn for other in right):
        return False
    rest = range(turn + 1, answer.sentence(turn).stop)
    marks = [
        at
        for at in range(sentence.start, rest.stop)
        if answer.words[at].forms & language.corrections
    ]
    if not marks or any(answer.lowered[at] in language.negations for at in rest):
        return False
    said = (answer.words[at] for at in rest if at not in marks and answer.is_content(at))
    new = [word for word in said if not question.holds(word)]
    kinds = {(word.capital, word.is_numeric) for word in new}
    is_short = len(new) == 1 or head.capital
    return is_short and kinds == {(head.capital, head.is_numeric)}


def is_negated(
    question: Text, answer: Text, gold: Gold, negations: Sequence[list[str]], match: Match
) -> bool:
    """A negation reaches to the end of its clause, and back to a subject just before it. One that
    the question or the gold answer has too does not count."""

    def negation_at(at: int) -> bool:
        return any(answer.says(at, words) for words in negations)

    said = set(answer.lowered).difference(question.lowered, gold.lowered)
    negations = [words for words in negations if words[0] in said]
    if not negations:
        return False
    at = match.first
    while not (answer.begins_clause(at) or answer.is_any(at - 1, answer.language.buts)):
        at -= 1
        if negation_at(at) and not (answer.words[at].capital and not answer.begins_sentence(at)):
            return True
    for at in range(match.last + 1, min(len(answer), match.last + 4)):
        if answer.begins_clause(at):
            break
        if negation_at(at):
            later = answer.words[at + 1 : answer.sentence(at).stop]
            rest = [word for word in later if not word.stop and len(word.text) > 1]
            asked = list(map(question.holds, rest))
            return not answer.is_any(at + 1, answer.language.buts) and (not rest or any(asked[:2]))
        if answer.is_content(at) and answer.words[at].weight > 1:
            break
    return False
