"""Files whose records may hold lists and objects: JSON, JSON Lines and Parquet."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from answerlens.errors import InputError
from answerlens.io.files import explaining_json, read_bytes, read_text
from answerlens.readers.columns import Columns, plain
from answerlens.readers.rows import Place, Row

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"[\s\ufeff]*")  # files that were joined keep their byte-order marks


def json_rows(path: str | Path) -> Iterator[Row]:
    """An array's items, or values that follow one another. They are decoded one at a time."""
    text = read_text(path)
    line, start, end, in_array = 1, 0, 0, False
    with explaining_json(path):
        while (end := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            if text[end] == "," or text[end] == "[]"[in_array]:
                in_array ^= text[end] != ","
                end += 1
                continue
            line += text.count("\n", start, end)
            start, place = end, Place(f"{path}, line", line)
            try:
                value, end = _DECODER.raw_decode(text, start)
                yield Row(place, value)
            except json.JSONDecodeError as error:
                end = text.find("\n", start) + 1 or len(text)
                following = _SPACE.match(text, end).end()  # type: ignore[union-attr]
                one_line = error.pos <= following and text[following : following + 1] in "{"
                if one_line and not in_array:  # so the next record can still be found
                    yield Row(place, None, f"not valid JSON ({error.msg}).")
                elif error.lineno > line and error.colno == 1 and text[start] == "{":
                    # A record that is cut short only fails on the next line.
                    raise json.JSONDecodeError("the record is not closed", text, start) from None
                else:
                    raise
        if in_array:
            raise json.JSONDecodeError("the array is not closed", text, len(text))


def parquet_rows(path: str | Path) -> Iterator[Row]:
    from arro3.io import read_parquet

    if not read_bytes(path).endswith(b"PAR1"):
        raise InputError(f"{path}: not a whole Parquet file. Download it again, with Git LFS.")
    count = 0
    try:
        for batch in read_parquet(str(path)):
            names = batch.schema.names
            for values in zip(*(batch[name].to_pylist() for name in names), strict=True):
                count += 1
                yield Row(Place(f"{path}, row", count), dict(zip(names, values, strict=True)))
    except GeneratorExit, KeyboardInterrupt:
        raise
    except BaseException as error:  # arro3 panics at a damaged footer, and that is no Exception
        raise InputError(f"{path}: the Parquet file cannot be read ({error}).") from None


def unwrapped(path: str | Path, rows: list[Row]) -> list[Row]:
    """The records of a file that is one object around one list of them, as `{"data": […]}` is."""
    outer = rows[0].value if len(rows) == 1 and isinstance(rows[0].value, dict) else {}
    lists = {
        key: value
        for key, value in outer.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }
    if len(lists) != 1:
        return []
    [(key, records)] = lists.items()
    return [Row(Place(f"{path}, {key}, record", at), each) for at, each in enumerate(records, 1)]


def renamed(record: dict[str, Any], columns: Columns) -> dict[str, Any]:
    """A record with our names for its keys. A mapping reaches into an object as `outer.inner`."""
    values = {plain(key): value for key, value in record.items()}
    for theirs in map(plain, columns.mapping.values()):
        if theirs not in values and (inner := _inside(record, theirs.split("."))) is not None:
            values[theirs] = inner
    sources = columns.sources(values)
    others = {key: value for key, value in values.items() if key not in sources.values()}
    return others | {name: values[key] for name, key in sources.items()}


def _inside(value: Any, keys: list[str]) -> Any:
    """The value at a path of keys. A list of objects gives a list of their values."""
    if not keys:
        return value
    if isinstance(value, list):
        found = [_inside(item, keys) for item in value]
        return found if any(item is not None for item in found) else None
    if isinstance(value, dict):
        return _inside({plain(key): part for key, part in value.items()}.get(keys[0]), keys[1:])
    return None


def headings(record: dict[str, Any]) -> Iterator[str]:
    """What a mapping can name in a record."""
    for key, value in record.items():
        first = value[0] if isinstance(value, list) and value else value
        if isinstance(first, dict):
            yield from (f"{key}.{inner}" for inner in headings(first))
        else:
            yield key
