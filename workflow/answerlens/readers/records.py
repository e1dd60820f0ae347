"""The kinds of value from which a study describes the layouts of its files."""

import ast
import json
import math
import re
from contextlib import suppress
from datetime import date
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from answerlens.io.files import keyword, tidy
from answerlens.readers.columns import column_name

LONGEST_TEXT, LONGEST_PASSAGE = 10_000, 1_000_000  # characters
# With the words that spreadsheets in other languages save for TRUE and FALSE.
TRUE = "1 true t yes y correct right да истина верно wahr vrai verdadero vero waar"
FALSE = "0 false f no n incorrect wrong нет ложь неверно falsch faux falso onwaar"
LABELS = dict.fromkeys(TRUE.split(), 1) | dict.fromkeys(FALSE.split(), 0)

_QUOTED = r"""(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""
_PRINTED_LIST = re.compile(rf"\[\s*(?:{_QUOTED}[,\s]*)*\]")


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds a NUL character")
    return text


def _label(given: Any) -> int:
    word = re.sub(r"(?<=\d)([.,]0+)?(e\+?0+)?$", "", keyword(str(given)))  # as in 1.0 and 1E+00
    if (label := LABELS.get(word)) is None:
        raise ValueError(f"'{str(given)[:40]}' is no label. Write 1 or 0, true or false, yes or no")
    return label


def _items(given: Any, separator: str = r"[|;\n]") -> list[Any]:
    """A list's items, or a cell's: between `|`, `;` or line ends, or in a list that was printed.
    A comma parts nothing, as in "Paris, Texas"."""
    if isinstance(given, str):
        is_printed = _PRINTED_LIST.fullmatch(given)
        given = _printed_items(given) if is_printed else re.split(separator, given)
    items = map(tidied, given if isinstance(given, list) else [given])
    return [item for item in items if item not in ("", None)]


def _one_or_more(given: Any) -> list[Any]:
    """The texts in a cell that mostly holds one, which may be "Steins;Gate" or "|"."""
    if not isinstance(given, str):
        return given if isinstance(given, list) else [given]
    items = _items(given, r"[|\n]|; ")
    return items if len(items) > 1 or (items and _PRINTED_LIST.fullmatch(given)) else [given]


def _printed_items(cell: str) -> list[str]:
    with suppress(ValueError):
        return json.loads(cell)
    try:  # as Python prints a list, or NumPy, which leaves out the commas
        return [ast.literal_eval(item) for item in re.findall(_QUOTED, cell)]
    except SyntaxError:
        raise ValueError("it looks like a list, but an item has a broken escape") from None


def tidied(value: Any) -> Any:
    """A flat record's value as a table would hold it."""
    if isinstance(value, float) and math.isnan(value):  # pandas' empty cell
        return None
    return tidy(str(value)) if isinstance(value, str | date) else value


Text = Annotated[str, Field(min_length=1, max_length=LONGEST_TEXT), AfterValidator(_without_nul)]
Passage = Annotated[str, Field(max_length=LONGEST_PASSAGE), AfterValidator(_without_nul)]
Texts = Annotated[list[Text], BeforeValidator(_items)]
SomeTexts = Annotated[list[Text], Field(min_length=1), BeforeValidator(_items)]
OneOrMore = Annotated[list[Text], Field(min_length=1), BeforeValidator(_one_or_more)]
Label = Annotated[int, BeforeValidator(_label)]


class Record(BaseModel):
    """One layout of a row. A file has this layout if it has a column for each required field.
    Keys match in any letter case. Those that are not asked for, or are null, are ignored."""

    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    @classmethod
    def required(cls) -> list[str]:
        return [name for name, field in cls.model_fields.items() if field.is_required()]

    @model_validator(mode="before")
    @classmethod
    def _tidy_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        named = {column_name(key): value for key, value in given.items() if value is not None}
        return named | {key: given[key] for key in named if given.get(key) is not None}


class NestedRecord(Record):
    """A layout that is told by the shape of a record's values, where column names cannot tell."""

    @classmethod
    def matches(cls, record: dict[str, Any]) -> bool:
        raise NotImplementedError
