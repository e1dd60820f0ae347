"""Users' data files as checked records: JSON, in an array or one after another, or a flat table."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from answerlens.errors import InputError
from answerlens.files import explaining_json, read_text, tidy
from answerlens.spreadsheets import column_name, read_spreadsheet, refuse_failed_formulas
from answerlens.validation import validate

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
LONGEST_TEXT, LONGEST_PASSAGE = 10_000, 1_000_000  # characters


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds a NUL character")
    return text


Text = Annotated[str, Field(min_length=1, max_length=LONGEST_TEXT), AfterValidator(_without_nul)]
Passage = Annotated[str, Field(max_length=LONGEST_PASSAGE), AfterValidator(_without_nul)]

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[\s\ufeff]*")  # files that were joined keep their byte-order marks


class Record(BaseModel):
    """Keys match in any letter case. Those that are not asked for, or are null, are ignored."""

    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {column_name(key): value for key, value in given.items() if value is not None}
        return given


def read_records[Flat: Record, Nested: Record](
    path: str | Path, flat: type[Flat], nested: type[Nested], mark: str
) -> Iterator[tuple[str, Flat | Nested]]:
    """Each record, after the words that say where it stands. One is `nested` if its key `mark`
    holds an object, as in the published layouts."""
    schemas: tuple[TypeAdapter[Any], ...] = (TypeAdapter(flat), TypeAdapter(nested))
    place = None
    for place, value in _values(path, flat):
        items = value.items() if isinstance(value, dict) else ()
        is_nested = any(isinstance(part, dict) and column_name(key) == mark for key, part in items)
        if items and not is_nested:
            value = {key: tidy(part) if isinstance(part, str) else part for key, part in items}
        yield place, validate(schemas[is_nested], value, place)
    if place is None:
        raise InputError(f"{path}: the file has no records.")


def _values(path: str | Path, flat: type[Record]) -> Iterator[tuple[str, Any]]:
    if Path(path).suffix.lower() in JSON_SUFFIXES:
        with explaining_json(path):
            for line, value in json_values(read_text(path)):
                yield f"{path}, line {line}", value
        return
    required = [name for name, field in flat.model_fields.items() if field.is_required()]
    optional = [name for name in flat.model_fields if name not in required]
    for place, row in read_spreadsheet(path, required, optional):
        refuse_failed_formulas(place, row.values())
        yield place, {name: cell for name, cell in row.items() if cell or name in required}


def json_values(text: str) -> Iterator[tuple[int, Any]]:
    """With their lines. An array's items come one at a time, so it is never whole in memory."""
    line, start, end, in_array = 1, 0, 0, False
    while (end := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        if text[end] == "," or text[end] == "[]"[in_array]:
            in_array ^= text[end] != ","
            end += 1
            continue
        line += text.count("\n", start, end)
        start = end
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # A record that is cut short only fails on the next line, which is not at fault.
            if error.lineno > line and error.colno == 1 and text[start] == "{":
                raise json.JSONDecodeError("the record is not closed", text, start) from None
            raise
        yield line, value
    if in_array:
        raise json.JSONDecodeError("the array is not closed", text, len(text))
