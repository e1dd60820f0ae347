"""The content of files as SHA-256 digests, without reading a large file twice."""

import csv
import hashlib
import json
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from answerlens.errors import InputError
from answerlens.io.files import MOST_BYTES, read_json, writing

LARGE_BYTES = 2**24
CLOCK_TICK = 2  # seconds, on the coarsest file systems
SAMPLED_BLOCKS, BLOCK_BYTES = 256, 2**14


class Contents:
    """Remembers large files' digests in `memory`, by their inode and its time of change. No
    program can set that time, so a copied, replaced or back-dated file is always read again.

    With `quick`, an unfamiliar large file is only sampled. If the sample is that of a remembered
    file, it is taken for that file and listed in `assumed`.
    """

    def __init__(self, memory: Path, quick: bool) -> None:
        self.memory, self.quick = memory, quick
        self.assumed: set[Path] = set()
        self._small: dict[str, str] = {}
        self._seen: dict[str, str] = {}

    def digest(self, path: Path, columns: Sequence[str] = ()) -> str:
        """Of a file, or of only these `columns` of a table."""
        if columns:
            key = " ".join([self.digest(path), *columns])
            if key not in self._small:
                self._small[key] = _columns_digest(path, columns)
            return self._small[key]
        status = path.stat()
        identity = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        if status.st_size < LARGE_BYTES:
            if time.time() - status.st_ctime < CLOCK_TICK:  # it may yet change under this identity
                return whole_digest(path)
            if identity not in self._small:
                self._small[identity] = whole_digest(path)
            return self._small[identity]
        if identity in self._remembered:
            return self._remembered[identity]["sha256"]
        if identity not in self._seen:
            sample = _sample(path, status.st_size)
            if self.quick:
                self._seen[identity] = self._guess(path, sample)
            else:
                self._seen[identity] = whole_digest(path)
                self._remembered[identity] = {"sample": sample, "sha256": self._seen[identity]}
        return self._seen[identity]

    def save(self) -> None:
        if self._seen and not self.quick:
            with writing(self.memory) as partial:
                partial.write_text(json.dumps(self._remembered, indent=1), encoding="utf-8")
            self._seen.clear()

    def _guess(self, path: Path, sample: str) -> str:
        for known in reversed(self._remembered.values()):
            if known["sample"] == sample:
                self.assumed.add(path)
                return known["sha256"]
        return sample

    @cached_property
    def _remembered(self) -> dict[str, dict[str, str]]:
        try:
            return read_json(self.memory)
        except InputError:  # it only saves time
            return {}


def whole_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _columns_digest(path: Path, columns: Sequence[str]) -> str:
    """Of some columns of one of the project's tables."""
    csv.field_size_limit(MOST_BYTES)
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        cells = [list(map(row.get, columns)) for row in csv.DictReader(file, delimiter="\t")]
    return hashlib.sha256(json.dumps(cells).encode()).hexdigest()


def _sample(path: Path, size: int) -> str:
    """A digest of the size and of evenly spaced blocks, the first and the last among them."""
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb", buffering=0) as file:
        for block in range(SAMPLED_BLOCKS):
            file.seek((size - BLOCK_BYTES) * block // (SAMPLED_BLOCKS - 1))
            digest.update(file.read(BLOCK_BYTES))
    return digest.hexdigest()
