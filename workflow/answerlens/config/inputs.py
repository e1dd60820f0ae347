"""Where a run's data files are. The Snakefile reads this, so it imports nothing heavy."""

import glob
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from answerlens.config.settings import Settings
from answerlens.errors import InputError
from answerlens.io.files import TABLE_SUFFIXES, read_yaml
from answerlens.io.shipped import RESOURCES, SAMPLE_FACTS, SAMPLE_QUESTIONS

SAMPLES = {"subspaces": SAMPLE_QUESTIONS, "recall": SAMPLE_FACTS}
SOURCES = read_yaml(RESOURCES / "sources.yaml")


def downloaded(settings: Settings, source: str) -> list[Path]:
    members = SOURCES[source]["members"] or SOURCES[source]["urls"][:1]
    return [Path(settings.downloads, source, Path(member).name) for member in members]


def data_files(
    settings: Settings, names: Sequence[str], suffixes: Sequence[str] = (".txt",)
) -> list[Path]:
    """The files of downloads, paths, patterns and folders. A folder gives those with `suffixes`."""
    found = [
        path
        for name in names
        for path in (downloaded(settings, name) if name in SOURCES else _files_at(name, suffixes))
    ]
    return list(dict.fromkeys(found))


def study_files(settings: Settings, study: str) -> list[Path]:
    """The files that a study's `data` means. The shipped sample comes last."""
    names = getattr(settings, study).data
    own = data_files(settings, [name for name in names if name != "sample"], TABLE_SUFFIXES)
    return own + [SAMPLES[study]] * ("sample" in names)


def template_files(name: str | Path | None) -> list[Path]:
    """The files that `recall.templates` means."""
    if not name:
        return [RESOURCES / "query_templates.yaml"]
    return _files_at(str(name), (*TABLE_SUFFIXES, ".yaml", ".yml"))


def _files_at(name: str, suffixes: Sequence[str]) -> list[Path]:
    """In the order of their names, without hidden files and Excel's locks."""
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


def require_own_files(settings: Settings) -> None:
    """Snakemake would name a rule, where the user needs the key."""
    finders: dict[str, Callable[[], object]] = {
        "lens_training.text": lambda: data_files(settings, settings.lens_training.text)
    }
    if settings.subspaces:
        finders["subspaces.data"] = lambda: study_files(settings, "subspaces")
    if recall := settings.recall:
        finders["recall.data"] = lambda: study_files(settings, "recall")
        finders["recall.templates"] = lambda: template_files(recall.templates)
        for key in ("source", "error_labels"):
            if (name := getattr(recall.popularity, key)) not in (None, "proxy", "wikipedia"):
                finders[f"recall.popularity.{key}"] = partial(_one_file, name)
    for key, find in finders.items():
        try:
            find()
        except InputError as error:
            raise InputError(f"{key}: {error}") from None


def _one_file(name: str) -> None:
    if _files_at(name, TABLE_SUFFIXES) != [Path(name)]:
        raise InputError(f"it takes one file, which {name} is not.")
