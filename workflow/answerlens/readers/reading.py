"""The one reader of data files, which decides what becomes of a row that cannot be used."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pydantic import ValidationError

from answerlens.errors import InputError
from answerlens.io.files import JSON_SUFFIXES, short_names
from answerlens.io.progress import log
from answerlens.io.validation import MOST_FAULTS_SHOWN, describe_faults
from answerlens.readers.columns import Columns
from answerlens.readers.documents import headings, json_rows, parquet_rows, renamed, unwrapped
from answerlens.readers.records import NestedRecord, Record, tidied
from answerlens.readers.rows import Place, Row
from answerlens.readers.spreadsheets import spreadsheet_rows

# A shorter file was most likely typed: each row was meant, and is quickly put right.
FEWEST_ROWS_TO_LOSE_ONE = 50
ROWS_THAT_SHOW_THE_COLUMNS = 100
OTHER_FORMATS = {
    **dict.fromkeys([".xls", ".xlsb", ".ods", ".numbers"], "Save it as xlsx or CSV."),
    **dict.fromkeys([".zip", ".gz", ".bz2", ".xz", ".zst", ".tar"], "Unpack it."),
    **dict.fromkeys([".arrow", ".feather", ".pkl"], "Save it as Parquet or JSON Lines."),
}


class Fault(NamedTuple):
    place: Place
    reason: str
    whole_row: bool


@dataclass
class DataFile:
    """A file that is being read, with its faults so far."""

    path: Path
    mapping: Mapping[str, str] = field(default_factory=dict)  # our names to the file's
    setting: str = ""  # the mapping's key in the configuration
    faults: list[Fault] = field(default_factory=list)
    mapped: set[str] = field(default_factory=set)  # the names that it has through `mapping`
    rows: int = 0
    parts: int = 0  # of rows that hold several things, such as a passage's answers

    def records[Layout: Record](self, *layouts: type[Layout]) -> Iterator[tuple[Place, Layout]]:
        """Each usable row and its place. A row takes a nested layout that matches it, or else the
        first flat one whose columns the file has."""
        nested: list[Any] = [layout for layout in layouts if issubclass(layout, NestedRecord)]
        flat = [layout for layout in layouts if layout not in nested]
        names = {name for layout in flat for name in layout.model_fields}
        needs = [layout.required() for layout in flat]
        columns = Columns(needs, names, self.mapping, self.setting, self.mapped)
        rows = self._rows(columns, nested)
        top = list(islice(rows, ROWS_THAT_SHOW_THE_COLUMNS))
        if not top:
            raise InputError(f"{self.path}: the file has no records.")
        found = {key for row in top if isinstance(row.value, dict) for key in row.value}
        usual = next((layout for layout in flat if found.issuperset(layout.required())), flat[0])
        required = usual.required()
        for place, value, fault in chain(top, rows):
            self.rows += 1
            if fault or not isinstance(value, dict):
                self.leave_out(place, fault or "it is not an object with keys.")
                continue
            layout = next((layout for layout in nested if layout.matches(value)), usual)
            if layout is usual:
                cells = ((name, tidied(value.get(name))) for name in usual.model_fields)
                value = {name: cell for name, cell in cells if cell != "" or name in required}
            try:
                yield place, layout.model_validate(value)
            except ValidationError as error:
                self.leave_out(place, describe_faults(error)[0])

    def _rows(self, columns: Columns, nested: Sequence[type[NestedRecord]]) -> Iterator[Row]:
        suffix = self.path.suffix.lower()
        if suffix in OTHER_FORMATS:
            raise InputError(f"{self.path}: {suffix} is not read. {OTHER_FORMATS[suffix]}")
        if suffix not in (*JSON_SUFFIXES, ".parquet"):
            return spreadsheet_rows(self.path, columns)
        rows = json_rows(self.path) if suffix in JSON_SUFFIXES else parquet_rows(self.path)
        return self._named(rows, columns, nested)

    def _named(
        self, rows: Iterator[Row], columns: Columns, nested: Sequence[type[NestedRecord]]
    ) -> Iterator[Row]:
        """Records with our names for their keys."""
        top = list(islice(rows, ROWS_THAT_SHOW_THE_COLUMNS))
        if records := [row.value for row in top if isinstance(row.value, dict)]:
            own = list(dict.fromkeys(heading for record in records for heading in headings(record)))
            named = [renamed(record, columns) for record in records]
            is_nested = any(layout.matches(record) for layout in nested for record in named)
            if not is_nested and columns.lacking(own):
                if inner := unwrapped(self.path, top):
                    return self._named(iter(inner), columns, nested)
                raise columns.explain_missing(self.path, own)
        return (
            row._replace(value=renamed(row.value, columns)) if isinstance(row.value, dict) else row
            for row in chain(top, rows)
        )

    def usable_parts[Part: Record](
        self, place: Place, key: str, values: Sequence[Any], layout: type[Part]
    ) -> Iterator[tuple[int, Part]]:
        """The usable items of a row's list `key`, each with its index."""
        self.parts += len(values)
        for index, value in enumerate(values):
            try:
                yield index, layout.model_validate(value)
            except ValidationError as error:
                self.leave_out(place, f"{key}[{index}]: {describe_faults(error)[0]}", False)

    def leave_out(self, place: Place, reason: str, whole_row: bool = True) -> None:
        self.faults.append(Fault(place, reason, whole_row))

    def refuse_if_unfit(self) -> None:
        """Raises InputError unless the file is long and sound enough to do without its faults."""
        self.faults.sort(key=lambda fault: fault.place.line)
        whole = [fault for fault in self.faults if fault.whole_row]
        if whole and self.rows < FEWEST_ROWS_TO_LOSE_ONE:
            raise InputError(_listed(whole))
        if 2 * len(whole) > self.rows or 2 * (len(self.faults) - len(whole)) > self.parts:
            raise InputError(f"{self.path}: most of it cannot be used.\n{_listed(self.faults)}")


def _listed(faults: Sequence[Fault]) -> str:
    lines = [f"{place}: {reason}" for place, reason, _ in faults[:MOST_FAULTS_SHOWN]]
    more = len(faults) - len(lines)
    return "\n".join([*lines, f"… and {more} more."] if more else lines)


class Reader:
    """Reads a study's files through its `columns`, and keeps what it left out of them."""

    def __init__(self, study: str = "", columns: Mapping[str, str] | None = None) -> None:
        self.setting, self.columns = study and f"{study}.columns", columns or {}
        self.read: list[DataFile] = []

    def files(self, paths: Sequence[str | Path]) -> Iterator[DataFile]:
        """Each file in turn. When the caller is done with one, it is refused if it is unfit."""
        for path in paths:
            yield (file := DataFile(Path(path), self.columns, self.setting))
            file.refuse_if_unfit()
            self.read.append(file)

    def finish(self) -> pd.DataFrame:
        """The rows of a study's `left_out.tsv`. Warns of them, and of an unused mapping."""
        names = short_names([file.path for file in self.read])
        for name, theirs in self.columns.items():
            if not any(name in file.mapped for file in self.read):
                files = ", ".join(names[:1]) + " or the files read with it" * (len(names) > 1)
                log.warning("%s.%s: no column '%s' is in %s.", self.setting, name, theirs, files)
        if faults := [fault for file in self.read for fault in file.faults]:
            log.warning("Left out, as the run's left_out.tsv lists:\n%s", _listed(faults))
        rows = [
            (name, place.line, reason)
            for name, file in zip(names, self.read, strict=True)
            for place, reason, _ in file.faults
        ]
        return pd.DataFrame(rows, columns=["file", "line", "reason"])


def read_records[Layout: Record](
    path: str | Path, *layouts: type[Layout]
) -> list[tuple[Place, Layout]]:
    """Every row of a file and its place, for uses that can spare none: any fault is an error."""
    file = DataFile(Path(path))
    records = list(file.records(*layouts))
    if file.faults:
        raise InputError(_listed(file.faults))
    return records
