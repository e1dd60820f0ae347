"""Reading facts, in CounterFact's layout or as a flat table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from answerlens.io.files import keyword
from answerlens.io.progress import log
from answerlens.readers.reading import Reader
from answerlens.readers.records import NestedRecord, OneOrMore, Record, Text, Texts

ALL = "all"  # the tables' name for all relations together


class _Target(Record):
    name: Text = Field(alias="str")


class _Triple(Record):
    relation_id: Text
    subject: Text
    target_true: _Target


class _Case(NestedRecord):
    requested_rewrite: _Triple

    @classmethod
    def matches(cls, record: dict[str, Any]) -> bool:
        return isinstance(record.get("requested_rewrite"), dict) and "object" not in record


class _Row(Record):
    subject: Text
    relation: Text | None = None
    object: OneOrMore
    aliases: Texts = Field(default_factory=list)
    prompt: Text | None = None


class _WithRelation(_Row):
    relation: Text


class _WithPrompt(_Row):
    prompt: Text


@dataclass
class Fact:
    relation: str
    subject: str
    objects: list[str] = field(default_factory=list)  # any of them is right
    prompts: list[str] = field(default_factory=list)  # the user's own
    number: int = 1  # among the facts of its subject and relation

    @property
    def id(self) -> str:
        return f"{self.relation}/{self.subject}" + f"/{self.number}" * (self.number > 1)


def read_facts(
    paths: Sequence[str | Path], relations: Mapping[str, Mapping], reader: Reader | None = None
) -> list[Fact]:
    """Records with the same subject and relation are one fact. A relation that has templates may go
    by its id or its name, in any letter case.

    A file that names no relation gives its own name as one. If that has no templates, nothing says
    that two prompts ask the same of a subject, so each prompt is a fact of its own."""
    spelling = {keyword(about["name"]): key for key, about in reversed(dict(relations).items())}
    spelling |= {keyword(key): key for key in relations}
    named_by_file = any(keyword(Path(path).stem) in spelling for path in paths)
    layouts: list[type[_Case | _Row]] = [
        _Case,
        _WithRelation,
        _Row if named_by_file else _WithPrompt,
    ]
    facts: dict[tuple[str, str, str | None], Fact] = {}
    numbers: Counter[tuple[str, str]] = Counter()
    undivided = []
    for file in (reader or Reader()).files(paths):
        given: str | None
        prompt: str | None
        for place, record in file.records(*layouts):
            if isinstance(record, _Case):
                triple = record.requested_rewrite
                given, subject, prompt = triple.relation_id, triple.subject, None
                names = [triple.target_true.name]
            else:
                given, subject, prompt = record.relation, record.subject, record.prompt
                names = [*record.object, *record.aliases]
                undivided += [(place, name) for name in record.object if ";" in name]
            relation = given or file.path.stem
            relation = spelling.setdefault(keyword(relation), relation)
            if relation == ALL and given:
                file.leave_out(place, f"a relation cannot be called '{ALL}'. Rename it.")
                continue
            relation = file.path.name if relation == ALL else relation
            key = (relation, subject, None if given or relation in relations else prompt)
            if key not in facts:
                numbers[relation, subject] += 1
                facts[key] = Fact(relation, subject, number=numbers[relation, subject])
            facts[key].objects += names
            facts[key].prompts += [prompt] if prompt else []
    if undivided:
        log.warning(
            "%s: the object '%.60s' is read as one answer (%d such). Put `|` between several.",
            *(*undivided[0], len(undivided)),
        )
    order = dict.fromkeys([*relations, *(fact.relation for fact in facts.values())])
    rank = {relation: at for at, relation in enumerate(order)}
    return sorted(facts.values(), key=lambda fact: rank[fact.relation])
