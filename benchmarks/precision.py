"""What half precision gains, and how far it moves states, generations and the subspaces study.

python benchmarks/precision.py DATA [--model ID] [--dtype bfloat16]
"""

import argparse
from pathlib import Path

import numpy as np

import inputs
from answerlens.engine.devices import choose_device
from answerlens.engine.generation import generate
from answerlens.engine.loading import load_model
from answerlens.engine.prefixes import last_token_states
from answerlens.hub.models import fetch_model
from answerlens.recall.settings import ANSWER_TOKENS
from answerlens.subspaces.measure.cosines import cosine_matrix
from harness import data_folder, prepare_machine, row, timed

QUESTIONS, QUERIES = 4, 512


def measure(source: str, data: Path, dtype: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The seconds of each work, the states, and the generated tokens."""
    device = choose_device()
    model = load_model(fetch_model(source), dtype=dtype)
    texts = model.vocabulary.encode(inputs.answered(data, "MuSeRC questions", QUESTIONS))
    prompts = model.vocabulary.encode(inputs.queries(data, QUERIES))
    first, states = timed(lambda: list(last_token_states(model.network, texts)), device)
    second, made = timed(lambda: list(generate(model.network, prompts, ANSWER_TOKENS)), device)
    order = np.concatenate([batch.row for batch in states]).argsort()
    residual = np.concatenate([batch.residual for batch in states])[order].astype(float)
    tokens = np.concatenate([batch.tokens for batch in made])
    return np.array([first.seconds, second.seconds]), residual[:, 2::2], tokens


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=data_folder)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--dtype", default="bfloat16")
    given = parser.parse_args()
    prepare_machine(device=choose_device())
    full, half = (measure(given.model, given.data, dtype) for dtype in ("float32", given.dtype))
    errors = np.linalg.norm(full[1] - half[1], axis=-1) / np.linalg.norm(full[1], axis=-1)
    cosines = [
        [cosine_matrix(own).mean() for own in np.split(s[1], QUESTIONS)] for s in (full, half)
    ]
    same = full[2] == half[2]
    row("Speed of states; of generation", "; ".join(f"{gain:.1f}×" for gain in full[0] / half[0]))
    row("Relative error of a state: mean; largest", f"{errors.mean():.3f}; {errors.max():.3f}")
    row("Largest change in a question's mean cosine", f"{abs(np.subtract(*cosines)).max():.4f}")
    row("Same first token; same ten tokens", f"{same[:, 0].mean():.0%}; {same.all(1).mean():.0%}")
