"""Gold answers that prove nothing. Lists from redirects often have the question's own subject."""

from collections.abc import Sequence

from answerlens.grading.gold import Gold
from answerlens.grading.languages import Language
from answerlens.grading.lists import other_options
from answerlens.grading.texts import Text

MOST_HAND_WRITTEN = 5  # In shorter lists, people mostly accept such an answer.


def without_echoes(question: str, names: Sequence[str], language: Language) -> list[str]:
    """A long list less the names that only repeat words of the question, as "Miss Lemon" does for
    "Whose secretary is Miss Lemon?". An option that the question offers stays."""
    if len(names) <= MOST_HAND_WRITTEN:
        return list(names)
    asked = Text(question, language)

    def is_echo(gold: Gold) -> bool:
        held = [asked.holds(gold.words[at]) for at in gold.keys]
        return bool(held) and all(held) and not other_options(asked, gold)

    return [name for name in names if not is_echo(Gold(name, language))] or list(names)
