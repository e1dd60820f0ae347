"""Where a run's data files are. The Snakefile reads this, so it imports nothing heavy."""

import glob
from collections.abc import Sequence
from pathlib import Path

from answerlens.config.settings import SOURCES, Settings
from answerlens.errors import InputError
from answerlens.io.files import TABLE_SUFFIXES


def downloaded(settings: Settings, source: str) -> list[Path]:
    """Where the files of a data set in sources.yaml lie once they are fetched."""
    members = SOURCES[source]["members"] or SOURCES[source]["urls"][:1]
    return [Path(settings.downloads, source, Path(member).name) for member in members]


def data_files(
    settings: Settings, names: Sequence[str], suffixes: Sequence[str] = (".txt",)
) -> list[Path]:
    """The files of downloads, paths, patterns and folders. A folder gives those with `suffixes`."""
    found = [
        path
        for name in names
        for path in (downloaded(settings, name) if name in SOURCES else files_at(name, suffixes))
    ]
    return list(dict.fromkeys(found))


def files_at(name: str, suffixes: Sequence[str]) -> list[Path]:
    """The files of a path, pattern or folder, by name, without hidden files and Excel's locks."""
    if Path(name).is_file():
        found = [Path(name)]
    else:
        if is_folder := Path(name).is_dir():
            paths = [path for path in Path(name).iterdir() if path.suffix.lower() in suffixes]
        else:
            paths = list(map(Path, glob.glob(name, recursive=True)))  # noqa: PTH207 (may be absolute)
        found = sorted(p for p in paths if p.is_file() and not p.name.startswith((".", "~$")))
        if is_folder and not found:
            inner = sorted(p for p in Path(name).glob("[!.]*/*") if p.suffix.lower() in suffixes)
            hint = f" Name a folder inside it, such as {inner[0].parent}." if inner else ""
            raise InputError(f"the folder {name} has no {', '.join(suffixes)} file.{hint}")
    if not found:
        raise InputError(f"there is no file {name}. Paths start at {Path.cwd()}.")
    for path in found:
        if set("{}") & set(str(path)):
            raise InputError(f"Snakemake cannot take braces in a path. Rename {path}.")
    return found


def require_one_file(name: str) -> None:
    if files_at(name, TABLE_SUFFIXES) != [Path(name)]:
        raise InputError(f"it takes one file, which {name} is not.")
