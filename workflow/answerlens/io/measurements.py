"""Files of numbers for each row, step and token: curves, modules and vectors."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from answerlens.io.hdf5 import open_hdf5, writing_hdf5
from answerlens.io.states import has_modules

KEY = ["row", "step", "token"]
MEASURES = ("prob", "rank", "entropy", "top_prob")


def write_measurements(
    path: str | Path, keys: pd.DataFrame, arrays: Mapping[str, np.ndarray], attributes: Mapping
) -> None:
    """Writes arrays whose rows follow the order of `keys`."""
    with writing_hdf5(path, attributes) as file:
        for name, values in {**keys[KEY].astype(np.int64), **arrays}.items():
            file.create(name, data=values)


@dataclass(frozen=True)
class Measurements:
    index: pd.MultiIndex
    arrays: dict[str, np.ndarray]
    attributes: Mapping[str, str]

    @classmethod
    def load(cls, path: str | Path) -> Measurements:
        with open_hdf5(path) as file:
            names: list[str] = []
            file.visit(names.append)
            arrays = {name: file[name][:] for name in names if isinstance(file[name], h5py.Dataset)}
            index = pd.MultiIndex.from_arrays([arrays.pop(name) for name in KEY], names=KEY)
            return cls(index, arrays, dict(file.attrs))

    def at(self, name: str, keys: pd.DataFrame) -> np.ndarray:
        found = self.index.get_indexer(pd.MultiIndex.from_frame(keys[KEY]))
        assert (found >= 0).all(), "the measurements were made for other pairs"
        return self.arrays[name][found]

    @property
    def has_modules(self) -> bool:
        """Whether the model's attention and MLP outputs could be told apart."""
        return has_modules(self.attributes)

    @property
    def lenses(self) -> list[str]:
        return [lens for lens in ("logit", "tuned") if f"{lens}/prob" in self.arrays]

    def layers(self, lens: str) -> np.ndarray:
        """The layer of each of a lens's points. A half is the middle of the next block."""
        points = np.arange(
            next(x for name, x in self.arrays.items() if name.startswith(lens)).shape[1]
        )
        return points / 2 if lens == "logit" and self.has_modules else points

    def by_layer(self, keys: pd.DataFrame) -> pd.DataFrame:
        """Curves as a table, with a line for each key, lens and layer."""
        parts = [
            keys.loc[keys.index.repeat(len(layers))].assign(
                lens=lens,
                layer=np.tile(layers, len(keys)),
                **{name: self.at(f"{lens}/{name}", keys).ravel() for name in MEASURES},
            )
            for lens in self.lenses
            for layers in [self.layers(lens)]
        ]
        return pd.concat(parts, ignore_index=True)
