"""From facts to queries."""

import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from answerlens.grading.literal import mentions
from answerlens.readers.reading import Reader
from answerlens.readers.tally import Tally
from answerlens.recall.data.blanks import before_blank
from answerlens.recall.data.facts import Fact, read_facts
from answerlens.recall.data.relations import read_templates

SLOT = "{subject}"


class Queries(NamedTuple):
    """The rows of `queries.tsv`, `selection.tsv` and `left_out.tsv`."""

    queries: pd.DataFrame
    counts: pd.DataFrame
    left_out: pd.DataFrame


def prepare_queries(
    paths: Sequence[str | Path],
    templates: Sequence[str | Path],
    columns: Mapping[Any, str],
    limit: int | None,
    seed: int,
) -> Queries:
    """From files of facts and of templates to the selected facts' queries."""
    reader = Reader("recall", columns)
    relations = read_templates(templates, reader)
    facts = read_facts(paths, relations, reader)
    left_out = reader.finish()
    chosen, counts = select_facts(facts, relations, limit, seed, len(left_out))
    return Queries(build_queries(chosen, relations), counts, left_out)


def select_facts(
    facts: Sequence[Fact],
    relations: Mapping[str, Mapping],
    limit: int | None,
    seed: int,
    unusable: int = 0,
) -> tuple[list[Fact], pd.DataFrame]:
    """The facts that a run asks for, and the counts of what each rule left."""
    tally = Tally("fact")

    def sizes(left: Sequence[Fact]) -> dict[str, int]:
        return {"relations": len({fact.relation for fact in left}), "facts": len(left)}

    def counted(left: list[Fact], rule: str, setting: str) -> list[Fact]:
        tally.count(rule, f"recall.{setting}", **sizes(left))
        return left

    tally.count_read("recall.data", unusable, **sizes(facts))
    lacking = sorted({f.relation for f in facts if not f.prompts and f.relation not in relations})
    listed = textwrap.shorten(", ".join(name[:60] for name in lacking[:12]), 150, placeholder="…")
    rule = "has templates or prompts" + (f" (not {listed})" if lacking else "")
    left = counted([f for f in facts if f.prompts or f.relation in relations], rule, "templates")
    if misplaced := _misplaced_blanks(left, relations):
        rule = f"has a query that ends in its blank ({misplaced} do not)"
        left = counted([fact for fact in left if _wordings(fact, relations)], rule, "data")
    # A fact with one query can give no pair. Where none can, the other results are still of use.
    if several := [fact for fact in left if len(_wordings(fact, relations)) > 1]:
        left = counted(several, "has two queries or more", "data")
    if limit:
        left = counted(_sample(left, limit, seed), f"a sample of {limit}", "limit")
    return left, tally.counts()


def _wordings(fact: Fact, relations: Mapping[str, Mapping]) -> list[str]:
    """The fact's own prompts, or else its relation's templates, that a model can continue."""
    texts = fact.prompts or relations[fact.relation]["templates"]
    return list(dict.fromkeys(filter(None, map(before_blank, texts))))


def _misplaced_blanks(facts: Sequence[Fact], relations: Mapping[str, Mapping]) -> str:
    """How many prompts and templates have words after their blank, as a phrase."""
    templated = {fact.relation for fact in facts if not fact.prompts}
    kinds = {
        "prompts": [text for fact in facts for text in fact.prompts],
        "templates": [text for key in templated for text in relations[key]["templates"]],
    }
    return " and ".join(
        f"{count} of {len(texts)} {kind}"
        for kind, texts in kinds.items()
        if (count := sum(before_blank(text) is None for text in texts))
    )


def _sample(facts: Sequence[Fact], limit: int, seed: int) -> list[Fact]:
    """Takes a fact from each relation in turn."""
    relations = pd.Series([fact.relation for fact in facts])
    shuffled = relations.iloc[np.random.default_rng(seed).permutation(len(facts))]
    turn = shuffled.groupby(shuffled).cumcount()
    return [facts[at] for at in sorted(turn.sort_values(kind="stable").index[:limit])]


def build_queries(facts: Sequence[Fact], relations: Mapping[str, Mapping]) -> pd.DataFrame:
    """The rows of `queries.tsv`. `object` is the first of `objects`, a JSON list."""
    rows = []
    for fact in facts:
        about = relations.get(fact.relation, {"name": ""})
        texts = _wordings(fact, relations)
        if fact.prompts:
            own = dict(_own_query(text, fact.subject) for text in texts)
        else:
            own = {text.replace(SLOT, fact.subject): text for text in texts}
        objects = json.dumps(list(dict.fromkeys(fact.objects)), ensure_ascii=False)
        shared = (fact.id, fact.relation, about["name"], fact.subject)
        rows += [(*shared, fact.objects[0], objects, own[prompt], prompt) for prompt in own]
    names = ["fact", "relation", "relation_name", "subject", "object", "objects"]
    return pd.DataFrame(rows, columns=[*names, "template", "prompt"])


def _own_query(text: str, subject: str) -> tuple[str, str]:
    """The prompt and its template. The text has `{subject}` or `{}`, or names the subject."""
    if subject not in text or SLOT in text:
        text = re.sub(r"\{(subject)?\}", lambda _: subject, text)
    template, end = "", 0
    for mention in mentions(text, subject):
        if mention.start >= end and mention.end - mention.start == len(subject):
            template, end = template + text[end : mention.start] + SLOT, mention.end
    return text, template + text[end:]
