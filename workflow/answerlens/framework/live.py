"""A run's model, loaded as the run loaded it, on new texts."""

from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from answerlens.engine.generation import generate
from answerlens.engine.loading import load_model
from answerlens.engine.prefixes import last_token_states
from answerlens.errors import InputError
from answerlens.framework.study import Study
from answerlens.hub.models import Checkpoint, restore
from answerlens.io.hdf5 import open_hdf5
from answerlens.io.measurements import KEY, Measurements
from answerlens.io.states import States
from answerlens.lens.head import Head
from answerlens.lens.readout import read_curves
from answerlens.lens.tuned import TunedLens

STATES_AT_ONCE = 32


class LiveModel:
    def __init__(self, study: Study, name: str, folder: Path) -> None:
        """`folder` is the model's own in the run, which may be a copy from another machine."""
        self.study, self.name, settings = study, name, study.settings
        checkpoint = restore(Checkpoint.load(folder / "checkpoint.json"), in_place=False)
        device = "cpu" if settings.device == "cpu" else "auto"
        self.checkpoint, self.own, self.folder = checkpoint, settings.models[name], folder
        loading = settings.loading(name, study.name)
        # An unset `dtype` depends on the device, and this one may not be the run's.
        loading["dtype"] = loading["dtype"] or _precision_of(folder.parents[1] / study.name / name)
        gpus = max(1, min(self.own.gpus, torch.cuda.device_count()))
        self.model = load_model(checkpoint, **loading, device=device, gpus=gpus)
        self.head = Head.of(self.model.network)

    @cached_property
    def lens(self) -> TunedLens | None:
        inside = self.own.lens_folder
        return TunedLens.load(self.folder / inside, self.checkpoint, self.head) if inside else None

    def states(self, texts: list[str]) -> States:
        tokens = self.encode(texts, room=0)
        batches = list(last_token_states(self.model.network, tokens, self.own.batch_tokens))
        order = np.concatenate([batch.row for batch in batches]).argsort()
        parts = zip(*(vars(batch).values() for batch in batches), strict=True)
        residual, output, row, step = (np.concatenate(part)[order] for part in parts)
        return States(np.asarray(residual, np.float32), np.asarray(output, np.float32), row, step)

    def answer(self, prompts: list[str]) -> tuple[pd.DataFrame, Measurements]:
        """Each prompt's greedy answer, and the curves of its first token."""
        network, vocabulary = self.model.network, self.model.vocabulary
        steps = self.study.answer_tokens(self.name)
        made: dict[int, list[int]] = {}
        keys, curves = [], []
        for batch in generate(
            network, self.encode(prompts, room=steps - 1), steps,
            ends=vocabulary.ends, keep=lambda *_: [0], batch_tokens=self.own.batch_tokens,
        ):  # fmt: skip
            assert batch.states is not None
            made |= zip(batch.rows.tolist(), batch.tokens, strict=True)
            keys += [(row, 0, made[row][0]) for row in batch.states.row.tolist()]
            residual = network.tensor(batch.states.residual).float().split(STATES_AT_ONCE)
            first = network.tensor([tokens[0] for tokens in batch.tokens]).split(STATES_AT_ONCE)
            for states, tokens in zip(residual, first, strict=True):
                each = torch.arange(len(states), device=network.device)
                curves.append(
                    read_curves(self.head, self.lens, states, each, tokens, network.has_modules)
                )
        order = np.argsort([row for row, _, _ in keys])
        arrays = {
            name: torch.cat([part[name] for part in curves]).cpu().numpy()[order]
            for name in curves[0]
        }
        generated = [made[row] for row in range(len(prompts))]
        answers = {
            "prompt": prompts,
            "answer": [vocabulary.continuation(tokens) for tokens in generated],
            "token": [tokens[0] for tokens in generated],
            "token_text": [vocabulary.continuation(tokens[:1]) for tokens in generated],
        }
        index = pd.MultiIndex.from_tuples(sorted(keys), names=KEY)
        return pd.DataFrame(answers), Measurements(index, arrays, self.model.provenance)

    def encode(self, texts: list[str], room: int) -> list[list[int]]:
        """The texts' tokens. Raises InputError unless each leaves `room` in the model's context."""
        encoded, most = self.model.vocabulary.encode(texts), self.model.network.context - room
        for number, tokens in enumerate(encoded, 1):
            if len(tokens) > most:
                raise InputError(
                    f"Text {number} has {len(tokens)} tokens, and the model takes {most}."
                )
        return encoded


def _precision_of(results: Path) -> str | None:
    """The precision of a model's results in a study, if the folder holds any."""
    for path in sorted(results.glob("**/[!.]*.h5")):
        with open_hdf5(path) as file:
            if "precision" in file.attrs:
                return file.attrs["precision"]
    return None
