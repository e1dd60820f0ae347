"""Which answers a rewriter is still to be asked about."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from answerlens.io.templates import fill
from answerlens.subspaces.data.replies import read_replies
from answerlens.subspaces.settings import Augment


def answers_to_rewrite(originals: pd.DataFrame, group_size: int) -> list[str]:
    """The answers of the groups that are not yet full."""
    sizes = originals.groupby(["question", "label"])["answer"].transform("size")
    return originals["answer"][sizes < group_size].tolist()


def unanswered(answers: Sequence[str], rewriter: Augment, replies: Path) -> list[str]:
    """The distinct answers that have no recorded reply: one request each."""
    recorded = read_replies(replies, rewriter.model, rewriter.options)
    return [a for a in dict.fromkeys(answers) if fill(rewriter.prompt, answer=a) not in recorded]
