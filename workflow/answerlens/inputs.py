"""Where a run's data files are. The Snakefile reads this, so it imports nothing heavy."""

from collections.abc import Sequence
from pathlib import Path

from answerlens.errors import InputError
from answerlens.files import read_yaml
from answerlens.settings import Settings
from answerlens.shipped import RESOURCES

SOURCES = read_yaml(RESOURCES / "sources.yaml")


def downloaded(settings: Settings, source: str) -> list[Path]:
    members = SOURCES[source]["members"] or SOURCES[source]["urls"][:1]
    return [Path(settings.downloads, source, Path(member).name) for member in members]


def data_files(settings: Settings, names: Sequence[str]) -> list[Path]:
    """The files that `names` mean, but for the shipped sample."""
    return [
        path
        for name in names
        if name != "sample"
        for path in (downloaded(settings, name) if name in SOURCES else [Path(name)])
    ]


def require_own_files(settings: Settings) -> None:
    """Snakemake would name a rule, where the user needs the key."""
    named: dict[str, Sequence[str | None]] = {"lens_training.text": settings.lens_training.text}
    if settings.subspaces:
        named["subspaces.data"] = settings.subspaces.data
    if settings.recall:
        named["recall.data"] = settings.recall.data
        named["recall.popularity.source"] = [settings.recall.popularity.source]
        named["recall.popularity.error_labels"] = [settings.recall.popularity.error_labels]
    words = (*SOURCES, "sample", "proxy", "wikipedia")
    for key, names in named.items():
        for name in names:
            if name and name not in words and not Path(name).is_file():
                raise InputError(f"{key}: there is no file {name}. Paths start at {Path.cwd()}.")
            if name and name not in words and set("{}") & set(name):
                raise InputError(f"{key}: Snakemake cannot take braces in a path. Rename {name}.")
