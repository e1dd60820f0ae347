"""Reading users' text with errors that name the place, and writing files whole or not at all."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import webencodings
import yaml

from answerlens.errors import InputError

MOST_BYTES = 10**9  # of a file that a user supplies
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", *WORKBOOK_SUFFIXES, *JSON_SUFFIXES)
FIGURE_FORMATS = ("png", "pdf", "svg")
_FALSE_SPACE = re.compile(r"^ *(-|[^\s#\"':][^\n\"':]*:)?[\t\xa0]", re.M)


def read_bytes(path: str | Path) -> bytes:
    try:
        if Path(path).stat().st_size > MOST_BYTES:
            raise InputError(f"{path}: it is larger than {MOST_BYTES / 1e9:g} GB. Split it.")
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def read_text(path: str | Path) -> str:
    """A user's file: UTF-8, or whichever Unicode its byte-order mark names, with any line ends."""
    try:
        text, _ = webencodings.decode(read_bytes(path), "utf-8", errors="strict")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. Save the file as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def short_names(paths: Sequence[Path]) -> list[str]:
    """For each path, its shortest end that no other has, which a moved folder leaves alone."""
    distinct = {path.parts for path in paths}
    counts = Counter(parts[at:] for parts in distinct for at in range(len(parts)))
    ends = ([path.parts[at:] for at in reversed(range(len(path.parts)))] for path in paths)
    return [Path(*next((e for e in own if counts[e] == 1), own[-1])).as_posix() for own in ends]


def tidy(typed: str) -> str:
    """A text without no-break spaces and split accents, which look alike but make other tokens."""
    return unicodedata.normalize("NFC", typed).replace("\xa0", " ").strip()


def keyword(typed: str) -> str:
    """A label or a relation as it is compared: without case, letter width or a final period."""
    return unicodedata.normalize("NFKC", typed).strip().removesuffix(".").casefold()


def read_json(path: str | Path) -> Any:
    with explaining_json(path):
        return json.loads(read_text(path))


@contextmanager
def explaining_json(path: str | Path) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise InputError(f"{path}: the JSON is nested too deeply.") from None


def read_yaml(path: str | Path) -> Any:
    return _load_yaml(path, _UniqueKeyLoader)


def read_yaml_texts(path: str | Path) -> Any:
    """A file of names, in which `NO`, `007` and `1.10` are text as typed."""
    return _load_yaml(path, _TextLoader)


def _load_yaml(path: str | Path, loader: type[yaml.SafeLoader]) -> Any:
    text = read_text(path)
    try:
        return yaml.load(text, loader)
    except yaml.MarkedYAMLError as error:
        line, problem = error.problem_mark.line + 1 if error.problem_mark else 1, error.problem
        if unseen := _FALSE_SPACE.search(text):
            line = text.count("\n", 0, unseen.end()) + 1
            problem = "it has a tab or a no-break space where YAML needs a plain space"
        raise InputError(f"{path}, line {line}: not valid YAML ({problem}).") from None
    except RecursionError:
        raise InputError(f"{path}: the YAML is nested too deeply.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: not valid YAML ({error}).") from None


class _UniqueKeyLoader(yaml.SafeLoader):
    """Refuses a key that appears twice, of which PyYAML would silently take the second."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"the key '{key.value}' appears twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


class _TextLoader(_UniqueKeyLoader):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        is_text = kind is yaml.ScalarNode and value not in ("", "<<")
        return self.DEFAULT_SCALAR_TAG if is_text else super().resolve(kind, value, implicit)


def write_text(path: str | Path, text: str) -> None:
    with writing(path) as partial:
        partial.write_text(text, encoding="utf-8")


@contextmanager
def writing(path: str | Path) -> Iterator[Path]:
    """Yields a neighbouring path to write, which becomes `path` only if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial.{path.name}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
