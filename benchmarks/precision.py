"""What half precision gains, and how far it moves states, generations and the subspaces study.

python benchmarks/precision.py DATA [--model ID] [--dtype bfloat16]
"""

import argparse
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

import inputs
from answerlens.engine.devices import choose_device
from answerlens.engine.generation import generate
from answerlens.engine.loading import Model, load_model
from answerlens.engine.network import Network
from answerlens.engine.prefixes import last_token_states
from answerlens.hub.models import fetch_model
from answerlens.recall.settings import ANSWER_TOKENS
from answerlens.subspaces.measure.cosines import cosine_matrix
from harness import data_folder, prepare_machine, row, timed

QUESTIONS, QUERIES = 2, 256


def in_turn(models: list[Model], work: Callable[[Network], Iterable]) -> tuple[float, list[list]]:
    """How many times as fast the second model is, by the better of two turns, and the results."""
    device = choose_device()
    turns = [[timed(partial(_listed, work, m.network), device) for m in models] for _ in range(2)]
    full, half = np.min([[cost.seconds for cost, _ in turn] for turn in turns], axis=0)
    return full / half, [made for _, made in turns[0]]


def _listed(work: Callable[[Network], Iterable], network: Network) -> list:
    return list(work(network))


def block_outputs(batches: list) -> np.ndarray:
    order = np.concatenate([batch.row for batch in batches]).argsort()
    return np.concatenate([batch.residual for batch in batches])[order, 2::2].astype(float)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=data_folder)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--dtype", default="bfloat16")
    given = parser.parse_args()
    prepare_machine(device=choose_device())
    checkpoint = fetch_model(given.model)
    models = [load_model(checkpoint, dtype=dtype) for dtype in ("float32", given.dtype)]
    encode = models[0].vocabulary.encode
    texts = encode(inputs.answered(given.data, "MuSeRC questions", QUESTIONS))
    prompts = encode(inputs.queries(given.data, QUERIES))
    reading, states = in_turn(models, lambda network: last_token_states(network, texts))
    writing, made = in_turn(models, lambda network: generate(network, prompts, ANSWER_TOKENS))
    full, half = map(block_outputs, states)
    errors = np.linalg.norm(full - half, axis=-1) / np.linalg.norm(full, axis=-1)
    cosines = [[cosine_matrix(own).mean() for own in np.split(s, QUESTIONS)] for s in (full, half)]
    same = np.equal(*(np.concatenate([batch.tokens for batch in own]) for own in made))
    sizes = [sum(w.numel() * w.itemsize for w in m.network.model.parameters()) for m in models]
    row("Speed of states; of generation", f"{reading:.2f}×; {writing:.2f}×")
    row("The weights' memory", f"{sizes[1] / sizes[0]:.2f}×")
    row("Relative error of a state: mean; largest", f"{errors.mean():.3f}; {errors.max():.3f}")
    row("Largest change in a question's mean cosine", f"{abs(np.subtract(*cosines)).max():.4f}")
    row("Same first token; same ten tokens", f"{same[:, 0].mean():.0%}; {same.all(1).mean():.0%}")
