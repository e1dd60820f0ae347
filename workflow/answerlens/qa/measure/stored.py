"""What a run keeps of its answers' states. It can be read without torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import pandas as pd

from answerlens.io.hdf5 import open_hdf5


class Located(NamedTuple):
    """A claim's tokens, by their steps in the answer."""

    text: np.ndarray
    span: np.ndarray
    new_words: np.ndarray


DEPTHS = (0.5, 0.625, 0.75)  # of the layers whose states are kept
# The steps whose states each view averages, from the steps of a claim's tokens. A step's state has
# seen only the tokens before it.
VIEWS: dict[str, Callable[[Located], np.ndarray]] = {
    "question": lambda _: np.array([0]),
    "before_span": lambda claim: claim.span[:1],
    "span": lambda claim: claim.span + 1,
    "span_end": lambda claim: claim.span[-1:] + 1,
    "new_words": lambda claim: claim.new_words + 1,
    "before_new_words": lambda claim: claim.new_words,
    "text": lambda claim: claim.text + 1,
    "end": lambda claim: claim.text[-1:] + 1,
}
Arrays = Mapping[str, np.ndarray]  # by name, each with a row for each claim


def probed_layers(layers: int) -> np.ndarray:
    """Those at `DEPTHS`, in a model of so many."""
    return np.round(np.multiply(DEPTHS, layers)).astype(int)


@dataclass(frozen=True)
class Observed:
    """Empty answers have no row here."""

    rows: pd.Index
    arrays: Arrays
    model: str

    @classmethod
    def load(cls, shards: Sequence[str | Path], group: str = "") -> Observed:
        """With a `group`, such as `curves`, only its arrays."""
        parts: dict[str, list[np.ndarray]] = {}
        for path in shards:
            with open_hdf5(path) as file:
                names: list[str] = []
                file.visit(names.append)
                model = file.attrs["model"]
                for name in names:
                    if isinstance(file[name], h5py.Dataset) and name.startswith(("row", group)):
                        parts.setdefault(name, []).append(file[name][:])
        arrays = {name: np.concatenate(own) for name, own in parts.items()}
        return cls(pd.Index(arrays.pop("row")), arrays, model)

    def at(self, rows: pd.Index) -> Arrays:
        places = self.rows.get_indexer(rows)
        return {name: values[places] for name, values in self.arrays.items()}
