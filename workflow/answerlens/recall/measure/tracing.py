"""Model jobs that read stored states through the head: lens curves and module contributions."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from answerlens.engine.batches import Budget
from answerlens.io.hdf5 import open_hdf5
from answerlens.io.measurements import write_measurements
from answerlens.io.progress import Progress
from answerlens.io.states import StoredStates, has_modules, reading_states
from answerlens.lens.head import Head
from answerlens.lens.readout import read_curves
from answerlens.lens.tuned import TunedLens
from answerlens.recall.data.pairs import KINDS, THREE_KINDS, distinct_keys, graded_outputs, tracked

Paths = Sequence[str | Path]
# From states [s, 2L+1, d], each token's state [n] and the tokens [n] to named arrays [n, ...].
Measure = Callable[[Tensor, Tensor, Tensor], dict[str, Tensor]]


def trace_curves(
    answers: pd.DataFrame,
    pairs: pd.DataFrame,
    shards: Paths,
    head: Head,
    lens: TunedLens | None,
    path: str | Path,
) -> None:
    """Stores the curves of every token that a pair follows, and of each graded query's output."""
    keys = distinct_keys(graded_outputs(answers), *(tracked(pairs, kind) for kind in KINDS))
    measure = partial(read_curves, head, lens, modules=_has_modules(shards))
    _measure("Curves", keys, shards, head, measure, path)


def trace_modules(pairs: pd.DataFrame, shards: Paths, head: Head, path: str | Path) -> None:
    """Stores the `embedding`, `attention`, `mlp` and `bias` that sum to an uncapped `logit`.

    What a module adds to all tokens alike changes no probability, and in Pythia dwarfs the rest.
    So `attention_centred` and `mlp_centred` leave it out.
    """
    mean_direction = head.unembedding.mean(0)

    def measure(residual: Tensor, state: Tensor, token: Tensor) -> dict[str, Tensor]:
        stream, direction = residual[state], head.unembedding[token]
        added = stream.diff(dim=1, prepend=torch.zeros_like(stream[:, :1]))
        normed = head.centre(added) * head.gain / head.scale(stream[:, -1:])
        directions = torch.stack([direction, direction - mean_direction])
        parts, centred = torch.einsum("npd,knd->knp", normed, directions)
        bias = 0 if head.bias is None else head.bias[token]
        return {
            "embedding": parts[:, 0],
            "attention": parts[:, 1::2],
            "mlp": parts[:, 2::2],
            "attention_centred": centred[:, 1::2],
            "mlp_centred": centred[:, 2::2],
            "bias": direction @ head.shift + bias,
            "logit": (head.normalize(stream[:, -1]) * direction).sum(-1) + bias,
        }

    keys = distinct_keys(*(tracked(pairs, kind) for kind in THREE_KINDS))
    _measure("Modules", keys if _has_modules(shards) else keys[:0], shards, head, measure, path)


def _has_modules(shards: Paths) -> bool:
    with open_hdf5(shards[0]) as file:
        return has_modules(file.attrs)


def _measure(
    task: str, keys: pd.DataFrame, shards: Paths, head: Head, measure: Measure, path: str | Path
) -> None:
    """Each state is read and unembedded once, however many tokens are followed in it. States are
    taken in blocks as they are stored, which is not the order of `keys`."""
    device = head.unembedding.device
    places, state = np.unique(keys[["row", "step"]].to_numpy(), axis=0, return_inverse=True)
    size = 32 if device.type == "cpu" else 256
    tokens, budget = keys["token"].to_numpy(), Budget(size)
    progress = Progress(task, len(places), "states")
    arrays: dict[str, np.ndarray] = {}

    def work(asked: np.ndarray, residual: np.ndarray, some: slice) -> tuple[np.ndarray, dict]:
        # The keys are sorted, so those of one state are neighbours.
        starts, ends = (np.searchsorted(state, asked[some], side) for side in ("left", "right"))
        rows = np.concatenate(list(map(np.arange, starts, ends, strict=True)))
        given = (residual[some], np.arange(len(starts)).repeat(ends - starts), tokens[rows])
        states, of_state, token = (torch.as_tensor(array, device=device) for array in given)
        measured = measure(states.float(), of_state, token)
        return rows, {name: values.cpu().numpy() for name, values in measured.items()}

    with reading_states(shards) as stored:
        for asked, residual in _blocks(stored, places, size):
            each = np.ones(len(asked), dtype=int)
            for rows, measured in budget.batches(each, partial(work, asked, residual)):
                for name, values in measured.items():
                    if name not in arrays:
                        arrays[name] = np.empty((len(keys), *values.shape[1:]), values.dtype)
                    arrays[name][rows] = values
            progress.advance(len(asked))
        write_measurements(path, keys, arrays, stored.attributes)


def _blocks(
    stored: StoredStates, places: np.ndarray, size: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Indices into `places` [n, (row, step)] with their states, `size` of them in each read."""
    by_shard: dict[Any, list[tuple[int, int]]] = {}
    for asked, (row, step) in enumerate(places.tolist()):
        residual, _, index = stored.places[row, step]
        by_shard.setdefault(residual, []).append((index, asked))
    for residual, wanted in by_shard.items():
        for block in batched(sorted(wanted), size, strict=False):
            indices, some = np.array(block).T
            yield some, residual[indices]
