"""The states file, which all studies share. docs/files.md has its layout."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from answerlens.io.hdf5 import open_hdf5, writing_hdf5


@dataclass(frozen=True)
class States:
    residual: np.ndarray  # [n, 2L+1, d]
    output: np.ndarray  # [n, d]: the last point after the final norm
    row: np.ndarray  # [n]
    step: np.ndarray  # [n]


def has_modules(attributes: Mapping[str, str]) -> bool:
    """Whether the model of a result file has separate attention and MLP outputs."""
    return attributes.get("modules") != "none"


@contextmanager
def writing_states(
    path: str | Path, sizes: tuple[int, int, int], attributes: Mapping[str, str]
) -> Iterator[Callable[[States], None]]:
    """Yields a function that appends a batch. `sizes` are the points, their width and the output's.
    `attributes` include the model's `precision`."""
    number = "float16" if attributes["precision"] == "float16" else "float32"
    layout = {
        "residual": (sizes[:2], number, 1),
        "output": (sizes[2:], number, 16),
        "row": ((), "int64", 1024),
        "step": ((), "int64", 1024),
    }
    with writing_hdf5(path, attributes) as file:
        datasets = {
            name: file.create(
                name, shape=(0, *shape), dtype=dtype, maxshape=(None, *shape), chunks=(rows, *shape)
            )
            for name, (shape, dtype, rows) in layout.items()
        }

        def append(states: States) -> None:
            start = len(datasets["row"])
            for name, dataset in datasets.items():
                dataset.resize(start + len(states.row), axis=0)
                dataset[start:] = getattr(states, name)
            file.check()

        yield append


class StoredStates:
    """Some shards, read by row and step."""

    def __init__(self, files: Sequence[h5py.File]) -> None:
        self.attributes = dict(files[0].attrs)
        _, self.points, self.width = files[0]["residual"].shape
        self.layout = (self.points, self.width, files[0]["output"].shape[1])
        self.places = {
            key: (residual, output, index)
            for file in files
            for residual, output in [(file["residual"], file["output"])]
            for index, key in enumerate(
                zip(file["row"][:].tolist(), file["step"][:].tolist(), strict=True)
            )
        }

    def read(self, row: np.ndarray, step: np.ndarray) -> States:
        """The states at these rows and steps, in float32."""
        residual = np.empty((len(row), self.points, self.width), np.float32)
        output = np.empty((len(row), self.layout[2]), np.float32)
        for target, key in enumerate(zip(row.tolist(), step.tolist(), strict=True)):
            residuals, outputs, index = self.places[key]
            residual[target], output[target] = residuals[index], outputs[index]
        return States(residual, output, row, step)

    def read_point(self, row: int, step: int, point: int) -> np.ndarray:
        """One state [d] at one point of the residual stream."""
        residuals, _, index = self.places[row, step]
        return residuals[index, point]


@contextmanager
def reading_states(paths: Sequence[str | Path]) -> Iterator[StoredStates]:
    with ExitStack() as stack:
        yield StoredStates([stack.enter_context(open_hdf5(path)) for path in paths])
