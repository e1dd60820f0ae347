"""A run's `provenance/` folder, which says what made each result. docs/reruns.md has its layout."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from answerlens.errors import InputError
from answerlens.hub.models import Checkpoint
from answerlens.io.files import write_text
from answerlens.planning.contents import Contents
from answerlens.studies import STUDIES

CHANGE_NO_RESULT = ("run", "results", "downloads", "model_cache", "keep_states", "batch_tokens")
# Users may correct a table or redraw a figure. Any other result that has changed is broken.
EDITABLE = (".tsv", ".tex", ".html", ".png", ".pdf", ".svg")


def columns_read(params: Mapping[str, Any], path: Path) -> list[str]:
    """The only columns of an input that matter to a rule, if its param `reads` names some."""
    return params.get("reads", {}).get(path.name, [])


class Recipe(BaseModel):
    """All that decides a job's results. Dates and places are no part of it."""

    rule: str
    params: dict[str, Any]  # the settings that matter to the rule, and its method's version
    device: str | None  # its kind, for a job that runs the model
    inputs: dict[str, str]  # the digests of other results, by their paths inside the run
    sources: list[tuple[str, str]]  # the names and digests of data and weights
    replies: str = ""  # the digest of the rewriter's file of replies, which its job adds to

    def changes_since(self, old: Recipe) -> Iterator[str]:
        """What differs from an older recipe. Order counts, and the names of sources do not."""
        if old.rule != self.rule:
            yield f"made by {old.rule}"
            return
        for name in dict.fromkeys([*self.params, *old.params]):
            if json.dumps(self.params.get(name)) != json.dumps(old.params.get(name)):
                yield name
        if self.device != old.device and "auto" not in (self.device, old.device):
            yield "device"
        if self.replies not in ("", old.replies):  # a lost file is no reason to pay again
            yield "the file of replies"
        if list(self.inputs) != list(old.inputs) or len(self.sources) != len(old.sources):
            yield "the list of inputs"
            return
        yield from (path for path, digest in self.inputs.items() if digest != old.inputs[path])
        for (name, digest), (_, before) in zip(self.sources, old.sources, strict=True):
            if digest != before:
                yield f"the content of {name}"


class Record(BaseModel):
    format_version: Literal[1] = 1
    sha256: str  # of the result
    recipe: Recipe
    settings: list[str]  # `settings_digests` under which the result was found to be current


def settings_digests(settings: Mapping[str, Any]) -> dict[str, str]:
    """For each study, a digest of the part of `settings.json` that could matter to it."""

    def digest(study: str) -> str:
        unrelated = {*CHANGE_NO_RESULT, *STUDIES} - {study}
        related = {key: value for key, value in settings.items() if key not in unrelated}
        related["models"] = {
            name: {key: value for key, value in model.items() if key not in unrelated}
            for name, model in settings["models"].items()
        }
        return _digest_of(related)[:16]

    return {study: digest(study) for study in STUDIES}


def _digest_of(values: Any) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()


class Provenance:
    """The records of the run in `run`. Paths are as the caller would open them."""

    def __init__(self, run: Path, quick: bool = True) -> None:
        self.run, self.folder = run, run / "provenance"
        self.contents = Contents(self.folder / "large_files.json", quick)
        self._records: dict[Path, Record | None] = {}
        self._unsaved: set[Path] = set()

    def record(self, path: Path) -> Record | None:
        if path not in self._records:
            try:
                self._records[path] = Record.model_validate_json(self._place(path).read_bytes())
            except FileNotFoundError, ValidationError:  # either way, the result is made again
                self._records[path] = None
        return self._records[path]

    def put(self, path: Path, record: Record | None) -> None:
        """Sets or removes a result's record at once. It reaches the disk with `save`."""
        if record != self.record(path):
            self._records[path] = record
            self._unsaved.add(path)

    def stamp(self, path: Path, settings: Sequence[str], holds: bool) -> None:
        """Notes whether one of the run's results holds under these `settings_digests`."""
        if path.is_relative_to(self.run) and (record := self.record(path)):
            stamps = {*record.settings, *settings} if holds else {*record.settings} - {*settings}
            self.put(path, record.model_copy(update={"settings": sorted(stamps)}))

    def save(self) -> None:
        while self._unsaved:
            path = self._unsaved.pop()
            if record := self._records[path]:
                write_text(self._place(path), record.model_dump_json(indent=1))
            else:
                self._place(path).unlink(missing_ok=True)
        self.contents.save()

    def digest(self, path: Path, columns: Sequence[str] = ()) -> str:
        """The digest of a file as it is, or of a deleted result as it was."""
        if not path.exists():
            return self.digest_made(path)
        if self._is_checkpoint(path):  # the rest of it says where the weights lie
            with suppress(InputError):
                made = Checkpoint.load(path)
                local = made.revision == "local"
                return self.digest_made(path) if local else "+".join(made.commits)
        return self.contents.digest(path, columns)

    def _is_checkpoint(self, path: Path) -> bool:
        return path.name == "checkpoint.json" and path.is_relative_to(self.run)

    def note(self, path: Path, recipe: Recipe, settings: Sequence[str]) -> None:
        """Records a result as it is now. A local model's checkpoint stands for its files."""
        digest = self.digest(path)
        if self._is_checkpoint(path) and recipe.sources:
            files = [digest for _, digest in recipe.sources]
            digest = _digest_of(files + Checkpoint.load(path).commits)
        self.put(path, Record(sha256=digest, recipe=recipe, settings=sorted(settings)))

    def digest_made(self, path: Path) -> str:
        """The digest of a result as its job wrote it. Empty if it has no record."""
        return record.sha256 if (record := self.record(path)) else ""

    def has_changed(self, path: Path) -> bool:
        """Whether a recorded result is no longer what its job wrote."""
        record = self.record(path)
        return record is not None and self.digest(path) != record.sha256

    def is_damaged(self, path: Path) -> bool:
        own = path.is_relative_to(self.run)
        return own and path.suffix not in EDITABLE and self.has_changed(path)

    def results(self, pattern: str = "*") -> list[Path]:
        """The results that have a record whose name matches `pattern`."""
        places = sorted(self.folder.glob(f"{pattern}.*.json"))
        return [self.run / place.stem.replace("+", "/") for place in places]

    def device_of(self, model: str) -> str | None:
        """The kind of device that a model's jobs ran on."""
        records = filter(None, map(self.record, self.results(f"*+{model}+*")))
        return next((record.recipe.device for record in records if record.recipe.device), None)

    def require_current(self, path: Path, settings: Mapping[str, Any]) -> None:
        """Raises InputError unless a result, and all that it was made from, belong to `settings`,
        which are a `settings.json`. A run by 0.1.0 has no records, and is taken as it is."""
        if not self.record(path):  # such as a user's own file
            return
        if self.is_damaged(path):
            raise InputError(
                f"{path}: it is damaged, or was replaced since the run made it. "
                "Run the workflow, which makes it again."
            )
        digests, study = settings_digests(settings), path.relative_to(self.run).parts[0]
        wanted = {digests[study]} if study in digests else set(digests.values())
        pending, seen = [path], {path}
        while pending:
            result = pending.pop()
            record = self.record(result)
            if not (record and wanted.intersection(record.settings)):
                raise _mixed(path, f"{result.name} was made with other settings, data or weights")
            for name, digest in record.recipe.inputs.items():
                source = self.run / name
                if (now := self.record(source)) is None:
                    raise _mixed(path, f"{source.name} is being made again")
                columns = columns_read(record.recipe.params, source)
                if digest != (
                    self.digest(source, columns) if source.suffix in EDITABLE else now.sha256
                ):
                    raise _mixed(path, f"{result.name} was made from an earlier {source.name}")
                if source not in seen:
                    seen.add(source)
                    pending.append(source)

    def require_weights(self, model: str, checkpoint: Checkpoint) -> None:
        """Raises InputError if the local files of `checkpoint` did not make the model's results."""
        record = self.record(self.run / f"models/{model}/checkpoint.json")
        if (
            record
            and record.recipe.sources
            and record.sha256
            != _digest_of([*map(self.digest, checkpoint.local_files()), *checkpoint.commits])
        ):
            raise InputError(
                f"{checkpoint.folder}: these are not the weights that made the results in "
                f"{self.run}. Put those back, or run the workflow again."
            )

    def _place(self, path: Path) -> Path:
        """Where a result's record lies. The folder is flat, so that deleting every `states` folder
        spares the records. A download serves many runs, so its record lies beside it."""
        if path.is_relative_to(self.run):
            return self.folder / f"{'+'.join(path.relative_to(self.run).parts)}.json"
        return path.parent / "provenance" / f"{path.name}.json"


def _mixed(path: Path, reason: str) -> InputError:
    return InputError(
        f"{path}: the run is only partly up to date, as {reason}. Run the workflow to its end, "
        "with the configuration that you want, and open the run again."
    )
