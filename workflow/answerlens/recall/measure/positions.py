"""Ablation's groups of positions, and its mean effect in each (Figure 7)."""

from collections.abc import Sequence

import pandas as pd

from answerlens.errors import TooLittleData
from answerlens.io.measurements import KEY
from answerlens.io.tables import labelled
from answerlens.recall.data.pairs import THREE_KINDS, comparable, tracked

NO_MODULES = (
    "This needs attention and MLP outputs that add up to each block's, and the model has none."
)
GROUPS = (
    *("before the subject", "subject: first", "subject: middle", "subject: last"),
    *("between mentions", "second mention", "further tokens", "last token"),
)


def position_groups(
    template: str, subject: str, spans: Sequence[tuple[int, int]], generated: int
) -> list[str]:
    """The group of each of a prompt's tokens, which cover `spans`, and of those generated after it.
    A subject of one token has only a last one."""
    mentions, end = [], 0
    for before in template.split("{subject}")[:-1]:
        start = end + len(before)
        end = start + len(subject)
        mentions.append([at for at, (a, b) in enumerate(spans) if a < end and b > start])
    if not mentions:  # a user's own prompt may inflect the subject
        return ["further tokens"] * (len(spans) + generated - 1) + ["last token"]
    first, *later = mentions
    groups = ["before the subject"] * first[0] + ["subject: middle"] * len(first)
    groups[first[0]] = "subject: first"
    groups[-1] = "subject: last"
    for mention in later:
        groups += ["between mentions"] * (mention[0] - len(groups))
        groups += ["second mention"] * (mention[-1] + 1 - len(groups))
    groups += ["further tokens"] * (len(spans) + generated - len(groups))
    return [*groups[:-1], "last token"]


def mean_effects(sampled: pd.DataFrame, effects: pd.DataFrame) -> pd.DataFrame:
    """Figure 7: effects averaged over a group's positions in a query, and then over pairs."""
    sampled, cell = comparable(sampled), ["module", "group", "layer"]
    if effects.empty:
        raise TooLittleData(NO_MODULES)
    by_query = effects.groupby([*KEY, *cell])["effect"].mean().reset_index()
    parts = []
    for kind in THREE_KINDS:
        means = tracked(sampled, kind).merge(by_query).groupby(cell)["effect"]
        parts.append(labelled(means.agg(effect="mean", pairs="size").reset_index(), kind=kind))
    table = pd.concat(parts)
    return table.sort_values("group", key=lambda group: group.map(GROUPS.index), kind="stable")
