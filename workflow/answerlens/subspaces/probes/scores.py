"""Each probe's held-out scores at each layer. All else follows from them, so states can go."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np
import pandas as pd

from answerlens.detection.probe import PROBE_DEPTH, unit_scale
from answerlens.errors import InputError, TooLittleData
from answerlens.io.hdf5 import open_hdf5, writing_hdf5
from answerlens.io.progress import Progress
from answerlens.io.states import reading_states
from answerlens.subspaces.measure.cosines import block_outputs
from answerlens.subspaces.probes.fitting import Fits
from answerlens.subspaces.probes.protocols import (
    Protocol,
    protocol,
    protocol_names,
    shuffled_labels,
)

ROWS_AT_ONCE = 64


class Scores(NamedTuple):
    """One probe under one protocol. A score above 0 means true."""

    held_out: np.ndarray  # [layers, tested rows]
    inner: np.ndarray  # [layers, tested folds]: the accuracy in folds of that fold's training rows

    def chosen_layers(self, own: Protocol) -> np.ndarray:
        """For each tested row, the index of the layer that its training rows choose. Where they
        are too few to be split again, it is that of a detector's probe."""
        fixed = round(PROBE_DEPTH * len(self.inner)) - 1
        best = np.where(self.inner.any(0), self.inner.argmax(0), fixed)
        return best[np.searchsorted(own.tested_folds, own.fold[own.tested])]


Probed = dict[tuple[str, str], Scores]  # by protocol and probe


class _Design:
    """The fits that a protocol needs. Each leaves out a tested fold, and at most one more."""

    def __init__(self, own: Protocol, truth: np.ndarray) -> None:
        self.own, self.truth = own, truth
        pairs = {(min(k, j), max(k, j)) for k in own.tested_folds for j in set(own.fold.tolist())}
        masks = {pair: ~np.isin(own.fold, pair) for pair in sorted(pairs)}
        masks = {
            (k, j): mask for (k, j), mask in masks.items() if k == j or len(set(truth[mask])) == 2
        }
        self.trained = np.column_stack(list(masks.values()))
        # The fit without folds k and j, or -1.
        self.fit = np.full((own.fold.max() + 1,) * 2, -1)
        for number, (k, j) in enumerate(masks):
            self.fit[k, j] = self.fit[j, k] = number

    def read(self, scores: np.ndarray) -> tuple[np.ndarray, list[float]]:
        """One layer's part of `Scores`, from the scores [rows, fits]."""
        fold, every, inner = self.own.fold, np.arange(len(scores)), []
        for tested in self.own.tested_folds:
            fits = self.fit[tested, fold]
            hits = (scores[every, fits] > 0) == self.truth
            used = (fold != tested) & (fits >= 0)
            sides = [hits[used & side] for side in (self.truth, ~self.truth)]
            inner.append(sum(side.mean() / 2 for side in sides) if all(map(len, sides)) else 0)
        return scores[every, self.fit[fold, fold]][self.own.tested], inner


def probe_layers(
    layers: Iterable[np.ndarray], items: pd.DataFrame, seed: int, shuffled: bool = True
) -> Probed:
    """From each layer's states [items, d]. A protocol that the items do not allow is absent."""
    labels = {"logistic": items["label"].to_numpy() == 1}
    labels |= {"shuffled": shuffled_labels(items, seed)} if shuffled else {}
    designs = {}
    for name in protocol_names(items):
        for probe, truth in labels.items():
            with suppress(TooLittleData):
                own = protocol(name, items.assign(label=truth), seed)
                designs[name, probe] = _Design(own, truth)
    if not designs:
        return {}
    sizes = [design.trained.shape[1] for design in designs.values()]
    trained = np.hstack([design.trained for design in designs.values()])
    truths = np.column_stack([design.truth for design in designs.values()]).repeat(sizes, 1)
    found = defaultdict(list)
    for states in layers:
        fits = Fits(states, trained, truths)
        parts = (
            np.hsplit(scores, np.cumsum(sizes)[:-1])
            for scores in (fits.logistic(), fits.mass_mean())
        )
        for ((name, probe), design), logistic, mass in zip(designs.items(), *parts, strict=True):
            found[name, probe].append(design.read(logistic))
            if probe == "logistic":
                found[name, "mass_mean"].append(design.read(mass))
    return {key: Scores(*map(np.array, zip(*own, strict=True))) for key, own in found.items()}


def fit_probes(
    items: pd.DataFrame, shards: Sequence[str | Path], path: str | Path, seed: int
) -> None:
    """Stores `probe_layers` of the blocks' outputs."""
    # States are stored text by text and probed layer by layer, and may not fit in memory.
    with reading_states(shards) as stored, TemporaryFile(dir=Path(path).parent) as scratch:
        rows = np.array(sorted(row for row, _ in stored.places), int)
        if not len(rows):
            raise InputError(f"No text fits the context of {stored.attributes['model']}.")
        depth = stored.points // 2
        layers = np.memmap(scratch, np.float16, "w+", shape=(depth, len(rows), stored.width))
        for start in range(0, len(rows), ROWS_AT_ONCE):
            some = rows[start : start + ROWS_AT_ONCE]
            states = unit_scale(block_outputs(stored.read(some, 0 * some)))
            layers[:, start : start + ROWS_AT_ONCE] = states.swapaxes(0, 1)

        def in_turn() -> Iterator[np.ndarray]:
            progress = Progress("Probes", depth, "layers")
            for states in layers:
                yield np.asarray(states)
                progress.advance()

        trained = stored.attributes.get("weights") != "random"
        probed = probe_layers(in_turn(), items.loc[rows], seed, shuffled=trained)
    _write(probed, rows, stored.attributes, path)


def _write(probed: Probed, rows: np.ndarray, made: Mapping[str, str], path: str | Path) -> None:
    with writing_hdf5(path, made) as file:
        file.create("row", data=rows)
        for (name, probe), scores in probed.items():
            for part, values in scores._asdict().items():
                file.create(f"{name}/{probe}/{part}", data=values.astype(np.float32))


def read_probes(path: str | Path) -> tuple[np.ndarray, Probed]:
    """The rows that were probed, and their scores."""
    with open_hdf5(path) as file:
        return file["row"][:], {
            (name, probe): Scores(*(own[part][:] for part in Scores._fields))
            for name in file.keys() - {"row"}
            for probe, own in file[name].items()
        }
