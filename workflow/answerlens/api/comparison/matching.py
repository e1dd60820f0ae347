"""Which item of one run is which of the other, or else how their data differ."""

from dataclasses import dataclass
from os.path import commonprefix

import numpy as np
import pandas as pd

from answerlens.errors import InputError
from answerlens.framework.items import Items
from answerlens.framework.study import Study

CHARACTERS_SHOWN = 90  # of a text
CONTEXT = 30  # characters before the place where two texts part


@dataclass(frozen=True)
class Side:
    """One of the two models, in one study."""

    name: str
    study: Study
    model: str
    items: Items

    def conditions(self) -> dict[str, object]:
        own = self.study.settings.models[self.model]
        framing = {"chat_template": self.study.name in own.chat_template, "add_bos": own.add_bos}
        return self.items.conditions | framing


def matched_rows(first: Side, second: Side) -> tuple[np.ndarray, np.ndarray]:
    """Each side's rows, in one order that depends on the items' content alone. Raises InputError
    unless both have the same prompts, with the same gold answers."""
    for columns, describe in [(["prompt"], _other_prompts), (["prompt", "gold"], _other_gold)]:
        one, other = (_keys(side, columns) for side in (first, second))
        unmatched = first.items.table[~one.isin(other)], second.items.table[~other.isin(one)]
        if any(map(len, unmatched)):
            lines = describe(first, second, *unmatched) + _other_settings(first, second)
            raise InputError("\n  ".join(lines))
    return one.argsort(), other.argsort()


def _keys(side: Side, columns: list[str]) -> pd.MultiIndex:
    table = side.items.table[columns]
    return pd.MultiIndex.from_frame(table.assign(repeat=table.groupby(columns).cumcount()))


def _other_prompts(first: Side, second: Side, one: pd.DataFrame, other: pd.DataFrame) -> list[str]:
    lines = [f"The runs cannot be compared in {first.study.name}, as their prompts differ."]
    examples = [text for own in (one, other) for text in own["prompt"][:1]]
    start = max(0, len(commonprefix(examples)) - CONTEXT) if len(examples) == 2 else 0  # noqa: RUF071
    for side, own in [(first, one), (second, other)]:
        line = f"Only in {side.name}: {len(own)} of {len(side.items.table)} {side.items.noun}"
        example = f", such as {_excerpt(own['prompt'].iloc[0], start)}" if len(own) else ""
        lines.append(line + example)
    return lines


def _other_gold(first: Side, second: Side, one: pd.DataFrame, other: pd.DataFrame) -> list[str]:
    example = one.merge(other, on="prompt").iloc[0]
    prompt = example["prompt"]
    return [
        f"The runs cannot be compared in {first.study.name}, as their data differ.",
        f"The right answer differs for {len(one)} of {len(first.items.table)} {first.items.noun}, "
        f"such as {_excerpt(prompt, max(0, len(prompt) - CHARACTERS_SHOWN))}",
        f"In {first.name}: {_excerpt(example['gold_x'])}",
        f"In {second.name}: {_excerpt(example['gold_y'])}",
    ]


def _other_settings(first: Side, second: Side) -> list[str]:
    one, other = (
        {"seed": side.study.settings.seed}
        | {f"{side.study.name}.{key}": value for key, value in side.study.own.model_dump().items()}
        for side in (first, second)
    )
    keys = [key for key in one if one[key] != other[key] and not key.endswith(".models")]
    if not keys:
        return ["The settings agree, so the files' content differs, or the release that read them."]
    return [f"These settings differ: {', '.join(keys)}."]


def _excerpt(text: str, start: int = 0) -> str:
    end = start + CHARACTERS_SHOWN
    return repr("…" * (start > 0) + text[start:end] + "…" * (end < len(text)))
