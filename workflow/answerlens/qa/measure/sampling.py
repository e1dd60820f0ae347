"""Sampled answers, for the baselines that need several."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from answerlens.engine.generation import generate
from answerlens.engine.loading import Model
from answerlens.io.progress import Progress
from answerlens.qa.data.prompts import Question
from answerlens.qa.measure.passes import answer_ends, require_room


def sample_answers(
    model: Model,
    questions: Sequence[Question],
    rows: pd.Index,
    samples: int,
    steps: int,
    seed: int,
    batch_tokens: int,
) -> pd.DataFrame:
    """`samples` answers to each question, at a temperature of 1. A row's random numbers are its
    own, so neither batches nor shards change them."""
    network, vocabulary = model.network, model.vocabulary
    prompts = [question.prompt for question in questions]
    encoded = vocabulary.encode(prompts)
    require_room(model, prompts, [len(prompt) + steps for prompt in encoded])
    draws = [
        np.random.default_rng([seed, row]).random((samples, steps), np.float32) for row in rows
    ]
    chances = network.tensor(np.array(draws, np.float32).reshape(-1, steps))

    def choose(output: Tensor, texts: np.ndarray, step: int) -> Tensor:
        totals = network.logits(output).float().softmax(-1).cumsum(-1)
        reached = chances[network.tensor(texts), step, None] * totals[:, -1:]
        return torch.searchsorted(totals, reached)[:, 0]

    made: dict[int, str] = {}
    texts = [prompt for prompt in encoded for _ in range(samples)]
    progress, ends = Progress("Samples", len(texts), "answers"), answer_ends(vocabulary)
    for batch in generate(
        network, texts, steps, ends=ends, choose=choose, batch_tokens=batch_tokens
    ):
        made |= zip(batch.rows.tolist(), map(vocabulary.continuation, batch.tokens), strict=True)
        progress.advance(len(batch.rows))
    generations = [made[text].strip() for text in range(len(texts))]
    return pd.DataFrame({"row": rows.repeat(samples), "generation": generations})
