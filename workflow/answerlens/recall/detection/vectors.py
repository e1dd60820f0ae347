"""The little that detectors need of the states and the head, kept apart so that states can go."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from safetensors import safe_open

from answerlens.detection.probe import probe_point, unit_scale
from answerlens.io.measurements import write_measurements
from answerlens.io.states import reading_states
from answerlens.recall.data.pairs import graded_outputs
from answerlens.recall.detection.features import TOKEN_COORDINATES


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
