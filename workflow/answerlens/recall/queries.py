"""From facts to queries."""

import json
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from answerlens.recall.facts import Fact
from answerlens.recall.mentions import mentions
from answerlens.tally import Tally

SLOT = "{subject}"


def select_facts(
    facts: Sequence[Fact], relations: Mapping[str, Mapping], limit: int | None, seed: int
) -> tuple[list[Fact], pd.DataFrame]:
    """With the counts of what each rule left."""
    tally = Tally("fact")

    def counted(left: Sequence[Fact], rule: str, setting: str) -> list[Fact]:
        kinds = {fact.relation for fact in left}
        tally.count(rule, f"recall.{setting}", relations=len(kinds), facts=len(left))
        return list(left)

    left = counted(facts, "read", "data")
    lacking = sorted({f.relation for f in left if not f.prompts and f.relation not in relations})
    rule = "has templates or prompts" + (f" (not {', '.join(lacking[:12])})" if lacking else "")
    left = counted([f for f in left if f.prompts or f.relation in relations], rule, "templates")
    left = counted([f for f in left if len(set(f.prompts)) != 1], "has two queries or more", "data")
    if limit:
        left = counted(_sample(left, limit, seed), f"a sample of {limit}", "limit")
    return left, tally.counts()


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
        if fact.prompts:
            own = dict(_own_query(text, fact.subject) for text in fact.prompts)
        else:
            own = {text.replace(SLOT, fact.subject): text for text in about["templates"]}
        objects = json.dumps(list(dict.fromkeys(fact.objects)), ensure_ascii=False)
        shared = (f"{fact.relation}/{fact.subject}", fact.relation, about["name"], fact.subject)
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
