"""A gold answer: which of its words count, and whether it is a name."""

import re
from dataclasses import replace
from decimal import Decimal

from answerlens.grading.languages import LOOSE, Language, given_names
from answerlens.grading.numbers import ROMAN
from answerlens.grading.spelling import is_unspaced
from answerlens.grading.texts import Text

_ASIDE = re.compile(r"(?<=\S) ?(\([^()]*\)|\[\d+\])")
_ELIDED = re.compile(r"[Ll]['’]")  # the article of "l'été"


class Gold(Text):
    """A gold answer, less any aside in brackets. `keys` are the places of the words that count, and
    `core` those of a name that do more than say which one is meant."""

    def __init__(self, text: str, language: Language) -> None:
        text = _ASIDE.sub("", text)
        name, _, last = text.rpartition(" ")
        is_numbered = name[:1].isupper() and last.upper() in ROMAN  # "World war i"
        super().__init__(f"{name} {last.upper()}" if is_numbered else text, language)
        places, words = range(len(self)), self.words
        content = [at for at in places if self.is_content(at) or words[at].number is not None]
        if content and words[content[0]].capital and words[content[-1]].capital:
            content = [at for at in content if not words[at].is_particle]  # "da" in "da Vinci"
        self.only_stop_words = not content
        self.keys = content or [at for at in places if words[at].weight > 1] or list(places)
        if not content and len(self) == 2 and _ELIDED.match(self.text):
            self.keys = [1]
            words[1] = replace(words[1], forms=frozenset([words[1].plain]))  # "été" is not "être"
        self.numeric = [at for at in self.keys if words[at].is_numeric]
        self.is_proper = bool(content) and all(words[at].capital for at in content)
        self.is_person = self.is_proper and words[content[0]].plain in given_names()
        self.is_list = self.has_any(language.ands) or self.text.count(",") > 2
        # Whether some of its words can stand for all: "C" cannot for "C++".
        spelled = all(word.text[0].isalnum() and not is_unspaced(word.text) for word in words)
        self.has_parts = len(content) > 1 and spelled
        self.core = self._core() if self.is_proper and not self.is_list else self.keys
        is_strict = self.is_proper or len(self.keys) == 1
        for at in self.keys:
            forms = {form for form in words[at].forms if not (is_strict and form[:1] == LOOSE)}
            forms.update(self._near_numbers(at) if words[at].number else ())
            if forms != words[at].forms:
                words[at] = replace(words[at], forms=frozenset(forms))

    def _near_numbers(self, at: int) -> list[str]:
        """The years of a decade, and a fraction rounded to two significant digits or more."""
        number = self.words[at].number or Decimal(0)
        if self.is_decade(at):
            return [str(number + year) for year in range(10)]
        places = range(-int(number.normalize().as_tuple().exponent))
        rounded = (Decimal(f"{number:.{place}f}") for place in places)
        return [f"{each.normalize():f}" for each in rounded if len(each.as_tuple().digits) > 1]

    def _core(self) -> list[int]:
        """All but the end of "Paris, Texas", "Franz Ferdinand of Austria" or "Alan Autry Jr."."""
        core = self.keys[:1]
        for at in self.keys[1:]:
            last_of_three = len(core) > 1 and at == self.keys[-1]
            suffix = self.is_person and last_of_three and len(self.words[at].plain) <= 2
            attached = len(core) > 1 and at > core[-1] + 1
            if "," in self.gaps[at] or suffix or attached:
                break
            core.append(at)
        return core
