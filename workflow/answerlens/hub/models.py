"""A model, or an adapter with its base, from a folder or from the hub."""

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import huggingface_hub as hf
from huggingface_hub import constants as hf_constants
from huggingface_hub import errors as hf_errors

from answerlens.errors import InputError, naming
from answerlens.hub import layout
from answerlens.hub.adapters import base_of
from answerlens.hub.failures import explained
from answerlens.hub.layout import ADAPTER_CONFIG
from answerlens.io.files import read_json, read_text, writing

HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")


@dataclass(frozen=True)
class Checkpoint:
    """A model that loads from `folder` with no network. `revision` is a commit, or "local".
    An adapter also has a `base`, and the digest of its own weights."""

    source: str
    revision: str
    folder: str
    chosen: bool = False  # the user named the revision
    base: Checkpoint | None = None
    adapter_sha256: str | None = None

    @property
    def whole(self) -> Checkpoint:
        """The part that has config.json and the whole weights: an adapter's base, or itself."""
        return self.base or self

    @property
    def adapter_folder(self) -> Path | None:
        return Path(self.folder) if self.base else None

    @property
    def parts(self) -> list[Checkpoint]:
        return [self, self.base] if self.base else [self]

    @property
    def commits(self) -> list[str]:
        """Of its parts on the hub. With `local_files`, they decide what it computes."""
        return [part.revision for part in self.parts if part.revision != "local"]

    def config(self) -> dict[str, Any]:
        return read_json(Path(self.whole.folder, "config.json"))

    def local_files(self) -> list[Path]:
        folders = [Path(part.folder) for part in self.parts if part.revision == "local"]
        return [file for folder in folders for file in _own_files(folder)]

    def moved_to(self, source: str) -> Checkpoint:
        """The record of the same local files, which now lie in the folder `source`."""
        folder, base = Path(source).absolute(), self.base
        if base and base.revision == "local" and (named := _local_base(folder)):
            base = base.moved_to(named)
        return replace(self, source=source, folder=str(folder), base=base)

    def save(self, path: str | Path) -> None:
        record = asdict(self, dict_factory=lambda keys: {k: v for k, v in keys if v is not None})
        with writing(path) as partial:
            partial.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> Checkpoint:
        try:
            own = json.loads(read_text(path))
            return cls(**own | ({"base": cls(**own["base"])} if "base" in own else {}))
        except ValueError, TypeError:
            raise InputError(f"{path}: not a model's record. Delete it and run again.") from None


def fetch_model(
    source: str,
    revision: str | None = None,
    cache: str | None = None,
    check: Callable[[dict[str, Any]], None] | None = None,
) -> Checkpoint:
    """The model or adapter in the folder or hub repository `source`, with its weights in one
    format. `check` is given the model's config.json before any weights are downloaded."""
    own, *base = parts = _parts(source, revision, cache)
    if check:
        check(parts[-1].read("config.json"))
    if not base:
        return own.fetch()
    adapter = replace(own.fetch(), base=base[0].fetch())
    with _own_files(Path(adapter.folder))[-1].open("rb") as weights:
        return replace(adapter, adapter_sha256=hashlib.file_digest(weights, "sha256").hexdigest())


def check_access(source: str, revision: str | None = None, cache: str | None = None) -> int:
    """The bytes that `fetch_model` would download. Raises what it would, and downloads nothing but
    an adapter's configuration."""
    return sum(sum(part.needed.values()) for part in _parts(source, revision, cache))


def fetch_config(source: str, revision: str | None, cache: str | None) -> dict[str, Any]:
    """The config.json of a model, or of an adapter's base, without the weights."""
    return _parts(source, revision, cache)[-1].read("config.json")


def fetch_tokenizer(source: str, revision: str | None, cache: str | None) -> Checkpoint:
    """As `fetch_model`, but without the weights: enough for `load_vocabulary`."""
    own, *base = (part.fetch(weights=False) for part in _parts(source, revision, cache))
    return replace(own, base=base[0]) if base else own


def restore(checkpoint: Checkpoint, in_place: bool = True) -> Checkpoint:
    """Fetches the recorded revisions again if their files are gone, as scratch disks are purged.
    Unless `in_place`, as for a run from another machine, they go to this machine's cache."""
    folder, found = Path(checkpoint.folder), checkpoint
    if layout.fault_of_folder(folder):
        if checkpoint.revision == "local":
            found = _Part(checkpoint.folder if in_place else checkpoint.source).fetch()
        else:
            cache = str(folder.parents[2]) if in_place else None
            found = _Part(checkpoint.source, checkpoint.revision, cache).fetch()
    base = checkpoint.base and restore(checkpoint.base, in_place)
    return replace(checkpoint, folder=found.folder, base=base)


def model_files(folder: Path) -> list[Path]:
    """Those that loading reads from a folder, and from an adapter's base if that is a folder too.
    None for a hub id."""
    base = _local_base(folder)
    return _own_files(folder) + (_own_files(Path(base)) if base else [])


def cache_folder(cache: str | None) -> Path:
    return Path(cache or hf_constants.HF_HUB_CACHE)


def _own_files(folder: Path) -> list[Path]:
    return [folder / name for name in layout.needed_files(layout.names_in(folder))]


def _local_base(folder: Path) -> str | None:
    with suppress(InputError):  # it is no adapter, or `fetch_model` will say what is wrong
        base, _ = base_of(read_json(folder / ADAPTER_CONFIG))
        if Path(base).expanduser().is_dir():
            return str(Path(base).expanduser())
    return None


def _parts(source: str, revision: str | None, cache: str | None) -> list[_Part]:
    """A model alone, or an adapter and then its base."""
    own = _Part(source, revision, cache)
    if not own.is_adapter:
        return [own]
    adapter = own.read(ADAPTER_CONFIG)
    with naming(source):
        named = base_of(adapter)
    try:
        base = _Part(*named, cache)
        if base.is_adapter:
            raise InputError(f"{base.source}: it is an adapter too. Merge it into its own base.")
        if base.is_local and not own.is_local:
            raise InputError(
                f"{base.source}: a folder, which only an adapter in a folder may name."
            )
    except InputError as error:
        raise InputError(
            f"{source} is an adapter for {error} Its base is `base_model_name_or_path` in "
            f"{ADAPTER_CONFIG}."
        ) from None
    return [own, base]


class _Part:
    """One folder or repository, checked as far as that needs no download.

    It is either a whole `folder`, or the files that are `needed` with the bytes each has to fetch.
    """

    def __init__(self, source: str, revision: str | None = None, cache: str | None = None) -> None:
        self.source, self.revision, self.cache = source, revision, cache
        self.needed: dict[str, int] = {}
        self.folder = Path(source).expanduser().absolute()
        self.is_local = bool(source) and self.folder.is_dir()
        if self.is_local:
            if fault := layout.fault_of_folder(self.folder):
                raise InputError(f"{source}: the folder {fault}")
        elif source.lower().endswith(".gguf"):
            raise InputError(f"{source}: {layout.GGUF}")
        elif self.folder.is_file() or not HUB_ID.fullmatch(source):
            raise InputError(
                f"{source}: no such folder, and not a hub id (owner/name). "
                f"Paths are relative to {Path.cwd()}."
            )
        else:
            with explained(source, revision):
                self._survey()
        self.is_adapter = ADAPTER_CONFIG in (self.needed or layout.names_in(self.folder))

    def read(self, name: str) -> Any:
        return read_json(self._download(name) if self.needed else self.folder / name)

    def fetch(self, weights: bool = True) -> Checkpoint:
        if self.is_local:
            return Checkpoint(self.source, "local", str(self.folder))
        # File by file, as transformers does: `snapshot_download` may return a partial snapshot when
        # the connection drops. Weights come last, so where they are whole the rest is too.
        names = self.needed if weights else layout.matching(self.needed, *layout.SMALL_FILES)
        folder, *others = {self._download(name).parent for name in names} or {self.folder}
        if others:
            raise InputError(f"{self.source}: changed during the download. Run again.")
        if weights and (fault := layout.fault_of_folder(folder)):
            raise InputError(f"{self.source}: the repository {fault}")
        chosen = self.revision not in (None, "main")
        return Checkpoint(self.source, folder.name, str(folder.absolute()), chosen)

    def _download(self, name: str) -> Path:
        with explained(self.source, self.revision):
            return Path(
                hf.hf_hub_download(self.source, name, revision=self.revision, cache_dir=self.cache)
            )

    def _cached(self, name: str, revision: str | None) -> Path | None:
        found = hf.try_to_load_from_cache(self.source, name, self.cache, revision)
        return Path(found) if isinstance(found, str) else None

    def _survey(self) -> None:
        adapter = self._cached(ADAPTER_CONFIG, self.revision)
        config = adapter or self._cached("config.json", self.revision)
        try:
            api = hf.HfApi()
            commit = api.model_info(self.source, revision=self.revision, timeout=30).sha
            tree = api.list_repo_tree(self.source, revision=commit)
            sizes = {entry.path: entry.size for entry in tree if hasattr(entry, "size")}
        except hf_errors.RevisionNotFoundError:
            raise
        except Exception:
            # Offline, or no longer let in: what was fetched whole before still serves.
            if not config or layout.fault_of_folder(config.parent):
                raise
            if not (adapter or layout.has_tokenizer(config.parent)):
                raise
            self.folder = config.parent
            return
        if fault := layout.fault_of_names(sizes):
            raise InputError(f"{self.source}: the repository {fault}")
        for name in layout.needed_files(sizes):
            self.needed[name] = 0 if self._cached(name, commit) else sizes[name]
        if any(self.needed.values()):
            # Anyone may list a gated repository. Only asking for a file shows who is let in.
            largest = max(self.needed, key=self.needed.__getitem__)
            hf.get_hf_file_metadata(
                hf.hf_hub_url(self.source, largest, revision=commit), timeout=30
            )
        elif config and config.parent.name == commit:  # so no file needs a request of its own
            self.folder, self.needed = config.parent, {}
