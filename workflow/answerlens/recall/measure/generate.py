"""The study's first model jobs: a generation for each query, and the states that are studied."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from answerlens.engine.batches import BATCH_TOKENS
from answerlens.engine.generation import generate
from answerlens.engine.loading import Model
from answerlens.engine.prefixes import last_token_states
from answerlens.errors import InputError
from answerlens.grading.literal import first_mention
from answerlens.io.progress import Progress
from answerlens.io.states import reading_states, writing_states
from answerlens.recall.data.pairs import graded_outputs
from answerlens.recall.settings import ANSWER_TOKENS

COLUMNS = ["row", "generation", "tokens", "first_token", "first_text", "step", "object_token"]


def generate_answers(
    model: Model,
    queries: pd.DataFrame,
    path: str | Path,
    steps: int = ANSWER_TOKENS,
    batch_tokens: int = BATCH_TOKENS,
) -> pd.DataFrame:
    """Stores states at step 0, and at the `step` that first spells an object (-1: none does).
    That is nearly always the step that grading asks for, yet no setting of grading changes it."""
    network, vocabulary = model.network, model.vocabulary
    rows, objects = queries.index.to_numpy(), queries["objects"].tolist()
    prompts = vocabulary.encode(queries["prompt"].tolist())
    for fact, prompt in zip(queries["fact"], prompts, strict=True):
        if len(prompt) + steps - 1 > network.context:
            raise InputError(
                f"A query of the fact {fact[:80]} has {len(prompt)} tokens, which leaves no room "
                f"for an answer in the model's context of {network.context}."
            )
    answers = {}

    def keep(index: int, tokens: list[int]) -> list[int]:
        text = vocabulary.continuation(tokens)
        mention = first_mention(text, json.loads(objects[index]))
        step = vocabulary.step_at(tokens, mention.start) if mention else -1
        first = (tokens[0], vocabulary.continuation(tokens[:1]))
        named = (step, tokens[step] if mention else -1)
        answers[index] = (rows[index], text, " ".join(map(str, tokens)), *first, *named)
        return [0, step] if step > 0 else [0]

    progress = Progress("Generation", len(prompts), "queries")
    with writing_states(path, network.layout, model.provenance) as append:
        for batch in generate(
            network, prompts, steps, ends=vocabulary.ends, keep=keep, batch_tokens=batch_tokens
        ):
            assert batch.states is not None
            append(replace(batch.states, row=rows[batch.states.row]))
            progress.advance(len(batch.rows))
    return pd.DataFrame([answers[index] for index in range(len(prompts))], columns=COLUMNS)


def complete_states(
    load_model: Callable[[], Model],
    answers: pd.DataFrame,
    shards: Sequence[str | Path],
    path: str | Path,
    batch_tokens: int = BATCH_TOKENS,
) -> None:
    """Stores the states that the grades need and the shards lack, by one pass over the tokens that
    were generated. The model is loaded only if there are any."""
    with reading_states(shards) as stored:
        needed = graded_outputs(answers)[["row", "step"]].itertuples(index=False, name=None)
        missing = sorted(set(needed) - set(stored.places))
        layout = (stored.layout, stored.attributes)
    with writing_states(path, *layout) as append:
        if not missing:
            return
        model, (rows, steps) = load_model(), np.array(missing).T
        prompts = model.vocabulary.encode(answers["prompt"][rows].tolist())
        texts = [
            prompt + [int(token) for token in tokens.split()[:step]]
            for prompt, tokens, step in zip(prompts, answers["tokens"][rows], steps, strict=True)
        ]
        progress = Progress("States", len(texts), "queries")
        for states in last_token_states(model.network, texts, batch_tokens):
            append(replace(states, row=rows[states.row], step=steps[states.row]))
            progress.advance(len(states.row))
