"""The little that detectors need of the states and the head, kept apart so that states can go."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors import safe_open

from answerlens.io.states import reading_states
from answerlens.recall.data.pairs import graded_outputs
from answerlens.recall.measure.measurements import write_measurements

PROBE_DEPTH = 0.75
TOKEN_COORDINATES = 128  # of its unembedding: enough to tell which tokens are alike


def probe_point(points: int) -> int:
    return 2 * round(PROBE_DEPTH * (points // 2))


def unit_scale(states: np.ndarray) -> np.ndarray:
    """With a root mean square of 1, which float16 can hold."""
    states = states.astype(np.float32)
    return (states / np.sqrt(np.square(states).mean(-1, keepdims=True))).astype(np.float16)


def pick_vectors(
    answers: pd.DataFrame, shards: Sequence[str | Path], head: str | Path, path: str | Path
) -> None:
    keys = graded_outputs(answers)
    with safe_open(head, "np") as file:
        rows = file.get_slice("unembedding")
        unembedding = rows[:, : min(TOKEN_COORDINATES, rows.get_shape()[1])]
    with reading_states(shards) as stored:
        point = probe_point(stored.points)
        batches = (
            {
                "state": unit_scale(stored.read_point(part["row"], part["step"], point)),
                "unembedding": unembedding[part["token"]],
            }
            for _, part in keys.groupby(keys.index // 1024)
        )
        write_measurements(path, keys, batches, stored.attributes)
