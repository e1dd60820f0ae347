"""The query templates of each relation, and the other names of objects."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, TypeAdapter

from answerlens.config.settings import Items
from answerlens.io.files import keyword, read_json, read_yaml_texts, tidy
from answerlens.io.shipped import RESOURCES
from answerlens.io.templates import check_slots
from answerlens.io.validation import Strict, validate
from answerlens.readers.records import Record, Text
from answerlens.recall.settings import template_files

if TYPE_CHECKING:
    from answerlens.readers.reading import Reader


def _template(text: str) -> str:
    text = tidy(text).replace("{}", "{subject}").replace("[X]", "{subject}")
    return check_slots(text, ["subject"], ("object",))


def _templates(texts: list[str]) -> list[str]:
    return list(map(_template, texts))


class Relation(Strict):
    name: str = ""
    templates: Annotated[Items, Field(min_length=1), AfterValidator(_templates)]


class _Row(Record):
    relation: Text | None = None
    template: Annotated[Text, AfterValidator(_template)]


class _WithRelation(_Row):
    relation: Text


def _bare_list(given: Any) -> Any:
    return {"templates": given} if isinstance(given, list | str) else given


_TEXT = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, str_min_length=1)


def read_templates(
    paths: str | Path | Sequence[str | Path] | None = None, reader: Reader | None = None
) -> dict[str, dict]:
    """By relation id: its `name` and `templates`. Without a path, the paper's. A table that names
    no relation gives its file's name as one."""
    from answerlens.readers.reading import Reader  # needs pandas, which the Snakefile does without

    if paths is None or isinstance(paths, str | Path):
        paths = template_files(paths)
    relations: dict[str, dict] = {}
    spelling: dict[str, str] = {}

    def add(key: str, templates: list[str], name: str = "") -> None:
        key = spelling.setdefault(keyword(key), key)
        relations.setdefault(key, {"name": name, "templates": []})["templates"] += templates

    for file in (reader or Reader()).files(paths):
        suffix = file.path.suffix.lower()
        given = read_json(file.path) if suffix == ".json" else None
        if suffix in (".yaml", ".yml") or isinstance(given, dict):
            for key, relation in _from_mapping(given or read_yaml_texts(file.path), file.path):
                add(key, relation.templates, tidy(relation.name))
        else:
            for _, row in file.records(_WithRelation, _Row):
                add(row.relation or file.path.stem, [row.template])
    return relations


def _from_mapping(given: Any, path: Path) -> Iterable[tuple[str, Relation]]:
    entry = Annotated[Relation, BeforeValidator(_bare_list)]
    schema = TypeAdapter(Annotated[dict[str, entry], Field(min_length=1)], config=_TEXT)
    return validate(schema, given, str(path)).items()


def read_aliases(path: str | Path | None = None) -> dict[str, list[str]]:
    path = path or RESOURCES / "aliases.yaml"
    schema = TypeAdapter(dict[str, Items], config=_TEXT)
    return validate(schema, read_yaml_texts(path) or {}, str(path))
