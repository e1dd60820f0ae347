"""Writing and opening HDF5 files, so that a full disk or a damaged file gives one plain message."""

import io
import os
import traceback
from collections.abc import Buffer, Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from answerlens.errors import InputError
from answerlens.io.files import writing

FORMAT_VERSION = 1
REMAKE = "Restore it from a copy, or delete it and run the workflow with its path as the target."


class _Sink(io.FileIO):
    """Keeps a failed write from HDF5, which could then neither close the file nor exit."""

    failure: OSError | None = None

    def write(self, data: Buffer, /) -> int:
        whole = rest = memoryview(data).cast("B")
        while rest and not self.failure:  # a write may take only a part
            with self._noting():
                rest = rest[super().write(rest) :]
        return len(whole)

    def truncate(self, size: int | None = None, /) -> int:
        with self._noting():
            super().truncate(size)
        return size or 0

    def close(self) -> None:
        with self._noting():  # a network file system may report a full disk only now
            super().close()

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = self.failure or error


class Writer:
    """Makes datasets whose every part carries a checksum."""

    def __init__(self, file: h5py.File, check: Callable[[], None]) -> None:
        self._file = file
        self.check = check  # raises if a write has failed, so that a long job can stop early

    def create(self, name: str, **layout: Any) -> h5py.Dataset:
        """A new dataset, from the arguments of h5py's `create_dataset`."""
        return self._file.create_dataset(name, fletcher32=True, **layout)


@contextmanager
def writing_hdf5(path: str | Path, attributes: Mapping[str, str]) -> Iterator[Writer]:
    """Writes an HDF5 file, which appears whole or not at all."""

    def check() -> None:
        if sink.failure:
            raise InputError(
                f"{path}: it could not be written ({sink.failure.strerror}). Free some space, or "
                "point `results` at another disk, and run again. Finished files are kept."
            ) from None

    with writing(path) as partial:
        sink = _Sink(partial, "w+")
        try:
            # From this version of the format on, a file's own structure has checksums too.
            with sink, h5py.File(sink, "w", libver=("v110", "v110")) as file:
                file.attrs.update({"format_version": FORMAT_VERSION, **attributes})
                yield Writer(file, check)
        finally:
            check()


@contextmanager
def open_hdf5(path: str | Path) -> Iterator[h5py.File]:
    """Opens an HDF5 file for reading. Damage that a read in the block meets raises InputError."""
    try:
        # Locking fails on some network file systems, and no file changes once it can be seen.
        file = h5py.File(path, "r", locking=False, rdcc_nbytes=0)  # a cache would only copy
    except OSError as error:
        if error.errno:
            raise InputError(f"{path}: {os.strerror(error.errno)}.") from None
        raise _damaged(path, error) from None
    with file:
        try:
            _require_known_format(path, dict(file.attrs).get("format_version"))
            yield file
        except Exception as error:
            # Several files may be open, and the error passes the openers of all.
            if file.filename in _files_at_fault(error):
                raise _damaged(path, error) from None
            raise


def _files_at_fault(error: Exception) -> list[str]:
    """The names of the open files on which h5py was working when it raised this."""
    owners = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    ids = [
        owner._id for owner in owners if isinstance(owner, h5py.HLObject | h5py.AttributeManager)
    ]
    return [os.fsdecode(h5py.h5f.get_name(id_)) for id_ in ids if id_]


def _require_known_format(path: str | Path, version: object) -> None:
    if str(version) == str(FORMAT_VERSION):
        return
    if str(version).isdecimal() and int(str(version)) > FORMAT_VERSION:
        raise InputError(
            f"{path}: its format_version is {version}, and this answerlens reads up to "
            f"{FORMAT_VERSION}. Upgrade answerlens."
        )
    raise InputError(f"{path}: answerlens wrote no file with format_version {version}. {REMAKE}")


def _damaged(path: str | Path, error: Exception) -> InputError:
    said = str(error).strip("'\"")
    return InputError(f"{path}: the file is damaged or cut short (HDF5: {said}). {REMAKE}")
