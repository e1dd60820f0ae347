"""What the detector sees of a query: only what exists at run time, and so no right answer, relation
or template. docs/detector.md says how the features were chosen."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from safetensors import safe_open

from answerlens.detection.detector import Detector
from answerlens.detection.probe import probe_point, unit_scale
from answerlens.io.measurements import write_measurements
from answerlens.io.states import reading_states
from answerlens.recall.data.pairs import graded_outputs

if TYPE_CHECKING:
    from answerlens.framework.live import LiveModel

TOKEN_COORDINATES = 128  # of its unembedding: enough to tell which tokens are alike


def features(
    curves: Mapping[str, np.ndarray],
    unembedding: np.ndarray,
    token_texts: Sequence[str],
    prompts: Sequence[str],
) -> np.ndarray:
    """The features [tokens, features] of generated tokens' curves, as `read_curves` names them."""
    columns: list[np.ndarray] = []
    for name, values in sorted(curves.items()):
        measure = name.partition("/")[2]
        scaled = values if measure == "entropy" else np.log(np.maximum(values, 1e-30))
        columns += [scaled, np.diff(scaled)] if measure in ("prob", "rank") else [scaled]
    spelling = [
        (
            word[:1].isupper(),
            word.isalpha(),
            len(word),
            word != text,
            word.lower() in prompt.lower(),
        )
        for text, prompt in zip(token_texts, prompts, strict=True)
        for word in [text.strip()]
    ]
    return np.hstack([*columns, unembedding, spelling], dtype=np.float32)


def detect(detector: Detector, live: LiveModel, prompts: list[str]) -> pd.DataFrame:
    """The model's answer to each prompt, and the probability that it is wrong."""
    answers, curves = live.answer(prompts)
    rows = live.head.unembedding[answers["token"].tolist(), :TOKEN_COORDINATES].cpu().numpy()
    values = features(curves.arrays, rows, answers["token_text"], prompts)
    shown = answers[["prompt", "answer", "token_text"]].rename(columns={"token_text": "token"})
    silent = shown["answer"].str.strip() == ""  # and so names no right answer
    return shown.assign(p_hallucination=np.where(silent, 1, detector.probability(values)))


def pick_vectors(
    answers: pd.DataFrame, shards: Sequence[str | Path], head: str | Path, path: str | Path
) -> None:
    """Stores the little that detectors need of the states and the head, so that states can go."""
    keys = graded_outputs(answers)
    with safe_open(head, "np") as file:
        rows = file.get_slice("unembedding")
        unembedding = rows[:, : min(TOKEN_COORDINATES, rows.get_shape()[1])]
    with reading_states(shards) as stored:
        point = probe_point(stored.points)
        states = np.empty((len(keys), stored.width), np.float16)
        for at, (row, step) in enumerate(zip(keys["row"], keys["step"], strict=True)):
            states[at] = unit_scale(stored.read_point(row, step, point))
    arrays = {"state": states, "unembedding": unembedding[keys["token"]]}
    write_measurements(path, keys, arrays, stored.attributes)
