"""What a model is asked."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from answerlens.io.tables import read_table, shard_of


class Question(NamedTuple):
    """All that a model and a detector get to see. It has no place for a gold answer."""

    text: str
    passage: str = ""
    instruction: str = ""

    @property
    def prompt(self) -> str:
        return "\n\n".join(filter(None, [self.passage, self.text, self.instruction]))


def questions_in(table: pd.DataFrame, instruction: str) -> list[Question]:
    pairs = zip(table["question"], table["passage"], strict=True)
    return [Question(text, passage, instruction) for text, passage in pairs]


def read_shard(
    path: str | Path, shard: int, shards: int, instruction: str
) -> tuple[pd.Index, list[Question]]:
    """One job's rows of `questions.tsv`, and their questions."""
    own = shard_of(read_table(path).set_index("row"), "question", shard, shards)
    return own.index, questions_in(own, instruction)
