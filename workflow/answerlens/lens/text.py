"""General text on which a lens is trained and scored. The queries are never part of it."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from answerlens.engine.generation import generate
from answerlens.engine.loading import Model
from answerlens.errors import InputError
from answerlens.io.files import read_text
from answerlens.io.progress import Progress

LENGTH = 64  # tokens in a piece: queries are short, and short pieces are more varied
CHARACTERS = 16 * LENGTH  # a stretch of a file that is sure to fill one


def lens_text(
    model: Model, files: Sequence[str | Path], tokens: int, seed: int, *, held_out: bool
) -> list[list[int]]:
    """Pieces with about `tokens` tokens in all, or fewer if the files are short. No text is both
    held out and not."""
    count = math.ceil(tokens / LENGTH)
    if files:
        return _from_files(model, files, count, seed, held_out)
    return _sampled(model, count, 2 * seed + held_out)


def _from_files(
    model: Model, files: Sequence[str | Path], count: int, seed: int, held_out: bool
) -> list[list[int]]:
    text = "\n".join(map(read_text, files))
    edge = len(text) * 9 // 10
    if len(text) - edge < CHARACTERS:
        raise InputError(
            f"{', '.join(map(str, files))}: {len(text)} characters are too few. "
            f"Give at least {10 * CHARACTERS}, and better a million."
        )
    text = text[edge:] if held_out else text[:edge]
    starts = np.random.default_rng(seed).permutation(np.arange(0, len(text), CHARACTERS // 4))
    # Each stretch begins at a word.
    stretches = [text[at : at + CHARACTERS].split(" ", 1)[-1] for at in starts[:count]]
    length = min(LENGTH, model.network.context)
    return [piece[:length] for piece in model.vocabulary.encode(stretches) if piece]


def _sampled(model: Model, count: int, seed: int) -> list[list[int]]:
    """The model's own samples, each from one random token on."""
    network, vocabulary = model.network, model.vocabulary
    rng = np.random.default_rng(seed)
    firsts = rng.integers(vocabulary.tokenizer.get_vocab_size(with_added_tokens=False), size=count)
    prompts = vocabulary.encode(
        [vocabulary.continuation([first]) or "." for first in firsts.tolist()]
    )

    draws = rng.random((count, LENGTH), np.float32)  # beforehand, so that batches change nothing

    def sample(output: Tensor, rows: np.ndarray, step: int) -> Tensor:
        logits = network.logits(output)
        logits[:, vocabulary.ends] = -torch.inf
        cumulative = logits.softmax(-1, dtype=torch.float32).cumsum(-1)
        drawn = network.tensor(draws[rows, step, None]) * cumulative[:, -1:]
        # After an overflow, which `generate` reports, the draw would lie beyond the last token.
        return torch.searchsorted(cumulative, drawn)[:, 0].clamp_max(logits.shape[1] - 1)

    steps = min(LENGTH, network.context - max(map(len, prompts))) - 1
    progress = Progress("Sampling text", count, "pieces")
    pieces = list(prompts)
    for batch in generate(network, prompts, steps, choose=sample):
        for row, tokens in zip(batch.rows, batch.tokens, strict=True):
            pieces[row] = prompts[row] + tokens
        progress.advance(len(batch.rows))
    return pieces
