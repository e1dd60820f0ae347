"""A model's files: which of them it needs, and whether a folder has them all."""

import json
import re
from collections.abc import Collection
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import huggingface_hub as hf
from huggingface_hub import constants as hf_constants
from huggingface_hub import errors as hf_errors

from answerlens.errors import InputError
from answerlens.hub.failures import explained
from answerlens.io.files import read_json, read_text, writing

# Each format's weights and the index of their shards, the preferred format first.
FORMATS = {
    "*.safetensors": "model.safetensors.index.json",
    "pytorch_model*.bin": "pytorch_model.bin.index.json",
}
VOCABULARIES = ("tokenizer.json", "*.model", "*.tiktoken", "vocab.*")
SMALL_FILES = ("*config.json", "*token*.json", "merges.txt", "chat_template.*", *VOCABULARIES)

HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")


@dataclass(frozen=True)
class Checkpoint:
    """A model that loads from `folder` with no network. `revision` is a commit, or "local"."""

    source: str
    revision: str
    folder: str
    chosen: bool = False  # the user named the revision

    def save(self, path: str | Path) -> None:
        with writing(path) as partial:
            partial.write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> Checkpoint:
        try:
            return cls(**json.loads(read_text(path)))
        except ValueError, TypeError:
            raise InputError(f"{path}: not a model's record. Delete it and run again.") from None


def fetch_model(source: str, revision: str | None = None, cache: str | None = None) -> Checkpoint:
    """The model in the folder or hub repository `source`, with its weights in one format."""
    if folder := _local_model(source):
        return Checkpoint(source, "local", str(folder))
    folder, needed = _survey(source, revision, cache)
    if folder is None:
        # File by file, as transformers does: `snapshot_download` may return a partial snapshot when
        # the connection drops. Weights come last, so where they are whole the rest is too.
        with explained(source, revision):
            folders = {
                Path(hf.hf_hub_download(source, name, revision=revision, cache_dir=cache)).parent
                for name in needed
            }
        if len(folders) > 1:
            raise InputError(f"{source}: changed during the download. Run again.")
        folder = folders.pop()
        if lack := _lack(folder):
            raise InputError(f"{source}: the repository lacks {lack}. Name another revision.")
    return Checkpoint(source, folder.name, str(folder.absolute()), revision not in (None, "main"))


def check_access(source: str, revision: str | None = None, cache: str | None = None) -> int:
    """The bytes that `fetch_model` would download. Raises what it would, and downloads nothing."""
    return 0 if _local_model(source) else sum(_survey(source, revision, cache)[1].values())


def fetch_config(source: str, revision: str | None, cache: str | None) -> dict[str, Any]:
    """A model's config.json, without its weights."""
    if folder := _local_model(source):
        return read_json(folder / "config.json")
    with explained(source, revision):
        file = hf.hf_hub_download(source, "config.json", revision=revision, cache_dir=cache)
    return read_json(file)


def fetch_tokenizer(source: str, revision: str | None, cache: str | None) -> Path:
    """A folder with a model's config.json and tokenizer. It downloads no weights."""
    if folder := _local_model(source):
        return folder
    folder, needed = _survey(source, revision, cache)
    with explained(source, revision):
        for name in _matching(needed, *SMALL_FILES):
            file = hf.hf_hub_download(source, name, revision=revision, cache_dir=cache)
            folder = Path(file).parent if name == "config.json" else folder
    assert folder
    return folder


def restore(checkpoint: Checkpoint) -> Checkpoint:
    """Fetches the recorded revision again if its files are gone, as scratch disks are purged."""
    folder = Path(checkpoint.folder)
    if folder.is_dir() and not _lack(folder):
        return checkpoint
    if checkpoint.revision == "local":
        return fetch_model(checkpoint.folder)  # says what is wrong with it
    return fetch_model(checkpoint.source, checkpoint.revision, str(folder.parents[2]))


def model_files(folder: Path) -> list[Path]:
    """Those that loading reads, without a README or a trainer's state. None for a hub id."""
    names = [path.name for path in folder.glob("*") if path.is_file()]
    return [folder / name for name in _matching(names, *SMALL_FILES) + _weights(names)]


def cache_folder(cache: str | None) -> Path:
    return Path(cache or hf_constants.HF_HUB_CACHE)


def _local_model(source: str) -> Path | None:
    """The checked folder that `source` names, or None if it is a hub id."""
    folder = Path(source).expanduser().absolute()
    if source and folder.is_dir():
        if lack := _lack(folder):
            raise InputError(
                f"{source}: the folder lacks {lack}. Name one that `save_pretrained` wrote."
            )
        return folder
    if folder.is_file() or not HUB_ID.fullmatch(source):
        raise InputError(
            f"{source}: no such folder, and not a hub id (owner/name). "
            f"Paths are relative to {Path.cwd()}."
        )
    return None


def _survey(
    source: str, revision: str | None, cache: str | None
) -> tuple[Path | None, dict[str, int]]:
    """A whole snapshot in the cache, or else the files needed and the bytes each has to fetch."""

    def cached(name: str, at: str | None) -> Path | None:
        found = hf.try_to_load_from_cache(source, name, cache_dir=cache, revision=at)
        return Path(found) if isinstance(found, str) else None

    with explained(source, revision):
        config = cached("config.json", revision)
        try:
            api = hf.HfApi()
            commit = api.model_info(source, revision=revision, timeout=30).sha
            tree = api.list_repo_tree(source, revision=commit)
            sizes = {entry.path: entry.size for entry in tree if hasattr(entry, "size")}
        except hf_errors.RevisionNotFoundError:
            raise
        except Exception:
            # Offline, or no longer let in: what was fetched whole before still serves.
            if config and not _lack(config.parent) and _has_vocabulary(config.parent):
                return config.parent, {}
            raise
        names = _matching(sizes, *SMALL_FILES) + _weights(sizes)
        if "config.json" not in names or not _weights(names):
            raise InputError(
                f"{source}: the repository lacks config.json or weights ({' or '.join(FORMATS)}). "
                "Name a model in the transformers format."
            )
        needed = {name: 0 if cached(name, commit) else sizes[name] for name in names}
        if any(needed.values()):
            # Anyone may list a gated repository. Only asking for a file shows who is let in.
            largest = max(needed, key=needed.__getitem__)
            hf.get_hf_file_metadata(hf.hf_hub_url(source, largest, revision=commit), timeout=30)
        return None, needed


def _matching(names: Collection[str], *patterns: str) -> list[str]:
    return sorted(name for name in names if any(fnmatchcase(name, each) for each in patterns))


def _weights(names: Collection[str]) -> list[str]:
    """The weights in the best format on offer, with the index of their shards if there is one."""
    # Mistral's repositories hold a second copy, consolidated*.safetensors, for their own loader.
    names = [name for name in names if not name.startswith("consolidated")]
    for pattern, index in FORMATS.items():
        if _matching(names, pattern):
            return _matching(names, pattern, index)
    return []


def _has_vocabulary(folder: Path) -> bool:
    return bool(_matching([path.name for path in folder.iterdir()], *VOCABULARIES))


def _lack(folder: Path) -> str | None:
    """The first thing that keeps `folder` from being a whole model."""
    names = {path.name for path in folder.iterdir() if path.is_file()}
    if "config.json" not in names:
        return "config.json"
    weights = _weights(names)
    if not weights:
        return f"weights ({' or '.join(FORMATS)})"
    for index in _matching(weights, "*.index.json"):
        try:
            shards = set(json.loads(read_text(folder / index))["weight_map"].values())
        except ValueError, KeyError, TypeError:
            return f"a readable {index}"
        return min((shard for shard in shards if not (folder / shard).is_file()), default=None)
    return "the index of its shards" if _matching(weights, "*-of-0*") else None
