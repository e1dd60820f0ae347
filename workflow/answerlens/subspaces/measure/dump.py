"""The study's model job: the states at the last token of each text."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from answerlens.engine.batches import BATCH_TOKENS
from answerlens.engine.loading import Model
from answerlens.engine.prefixes import last_token_states
from answerlens.io.progress import Progress, log
from answerlens.io.states import writing_states


def dump_states(
    model: Model,
    answers: pd.DataFrame,
    path: str | Path,
    column: str = "text",
    batch_tokens: int = BATCH_TOKENS,
) -> None:
    """Stores each text's last state. A question with a text beyond the context gets none."""
    network = model.network
    encoded = model.vocabulary.encode(answers[column].tolist(), answers["answer"].tolist())
    tokens = pd.Series(encoded, answers.index, object)
    too_long = answers["question"][tokens.map(len) > network.context].unique()
    if len(too_long):
        log.info("Left out %d questions longer than %d tokens.", len(too_long), network.context)
    tokens = tokens[~answers["question"].isin(too_long)]
    progress = Progress("States", len(tokens), "answers")
    with writing_states(path, network.layout, model.provenance) as append:
        for states in last_token_states(network, tokens.tolist(), batch_tokens):
            append(replace(states, row=tokens.index.to_numpy()[states.row]))
            progress.advance(len(states.row))


def as_answers(statements: pd.DataFrame) -> pd.DataFrame:
    """The rows of `statements.tsv` as `dump_states` reads them: each an answer to no question."""
    texts = statements["statement"]
    return pd.DataFrame({"question": texts, "answer": texts, "text": texts})
