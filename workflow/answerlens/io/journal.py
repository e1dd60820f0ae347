"""An append-only JSON Lines file, for what is slow or costly to get and must survive a kill."""

import codecs
import json
import os
import re
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from answerlens.errors import InputError
from answerlens.io.validation import describe_faults


def read_journal[Entry](path: Path, parse: Callable[[dict[str, Any]], Entry]) -> list[Entry]:
    """What `parse` makes of each record; it raises ValueError to say what is wrong with one.

    A missing file is empty, and a last line that a kill tore is skipped. Nothing is written.
    """
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return []
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    lines = _lines(content)
    if _is_torn(lines[-1]):
        lines.pop()
    entries = []
    for number, line in enumerate(lines, start=1):
        if line.strip():
            try:
                entries.append(parse(_record(line)))
            except ValueError as error:
                fault = describe_faults(error)[0] if isinstance(error, ValidationError) else error
                fix = "Correct the line, or delete it to have it fetched again."
                raise InputError(f"{path}, line {number}: {fault}. {fix}") from None
    return entries


class Journal:
    """Adds records to a file, from any thread. Making one proves that the file is writable."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._end_last_line()
        except OSError as error:
            raise self._unwritable(error) from None

    def append(self, *records: BaseModel) -> None:
        """Adds records, and returns once they are on the disk."""
        lines = "".join(json.dumps(r.model_dump(), ensure_ascii=False) + "\n" for r in records)
        try:
            with self._lock, self.path.open("ab") as file:
                # A server can send half of a surrogate pair, which UTF-8 cannot hold.
                file.write(lines.encode("utf-8", errors="replace"))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise self._unwritable(error) from None

    def _end_last_line(self) -> None:
        with self.path.open("a+b") as file:
            file.seek(0)
            content = file.read()
            last = _lines(content)[-1]
            if _is_torn(last):
                file.truncate(len(content) - len(last))
            elif last:
                file.write(b"\n")

    def _unwritable(self, error: OSError) -> InputError:
        return InputError(
            f"{self.path}: cannot add to it ({error.strerror}). "
            "Make it writable, or copy it to a place that is and use the copy."
        )


def _lines(content: bytes) -> list[bytes]:
    """The lines as bytes, since a tear can fall inside a character and U+2028 ends no line."""
    return re.split(rb"\r\n?|\n", content.removeprefix(codecs.BOM_UTF8))


def _record(line: bytes) -> dict[str, Any]:
    try:
        record = json.loads(line.decode("utf-8"))
    except UnicodeDecodeError:
        raise ValueError("not UTF-8 text") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON ({error.msg}: column {error.colno})") from None
    if not isinstance(record, dict):
        raise ValueError("not a JSON object")
    return record


def _is_torn(last: bytes) -> bool:
    """Whether what follows the last line end is the start of a record, and no more."""
    if not last.startswith(b"{"):  # so that a file named by mistake is refused, not cut short
        return False
    try:
        _record(last)
    except ValueError:
        return True
    return False
