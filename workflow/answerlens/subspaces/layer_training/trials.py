"""The model jobs: a try of one learning rate, and a training that is scored on held-out data."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import torch
import transformers

from answerlens.engine.devices import claim_device
from answerlens.engine.loading import load_weights
from answerlens.engine.placement import cards_of
from answerlens.engine.tokenizing import load_vocabulary
from answerlens.errors import InputError, naming
from answerlens.hub.models import Checkpoint
from answerlens.io.files import read_json
from answerlens.io.tables import labelled, read_table
from answerlens.subspaces.layer_training.rates import best_rate
from answerlens.subspaces.layer_training.training import Asked, Learner, encode_questions


class Trial:
    """A model with the planned questions, and pieces of general `text` for each of their splits.
    `options` are `Settings.loading`."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        answers: pd.DataFrame,
        text: Mapping[str, Sequence[list[int]]],
        options: Mapping[str, Any],
        cards: Sequence[str] = ("cpu",),
    ) -> None:
        self.checkpoint, self.text = checkpoint, text
        transformers.logging.disable_progress_bar()
        with naming(f"Model {checkpoint.source}"):
            if checkpoint.base:
                raise InputError(
                    "it is an adapter, on which `subspaces.train_layers` cannot put another. "
                    "Merge it into its base."
                )
            model = load_weights(
                checkpoint, options["dtype"], list(cards), quantize=options.get("quantize")
            )
            vocabulary = load_vocabulary(checkpoint.folder, options["add_bos"], options["chat"])
        self.questions = encode_questions(answers, vocabulary)
        self.learner = Learner(model, self.questions)

    @classmethod
    def of_job(cls, snakemake: Any) -> Trial:
        """For a rule that has `params.model` and the inputs `checkpoint`, `answers` and `text`."""
        device, gpus = snakemake.resources.device, snakemake.resources.cards
        return cls(
            Checkpoint.load(snakemake.input.checkpoint),
            read_table(snakemake.input.answers),
            read_json(snakemake.input.text),
            snakemake.params.model,
            cards_of(claim_device(device, gpus), gpus),
        )

    def split(self, name: str) -> list[Asked]:
        return [question for question in self.questions if question.split == name]

    def try_rate(
        self, ranks: pd.DataFrame, rate: float, schedule: Mapping[str, int], folder: Path
    ) -> pd.DataFrame:
        """Trains the adapter with these `ranks`, and scores it on the validation data."""
        seed = self._add_adapter(ranks, schedule)
        self._train(rate, schedule, seed)
        self.learner.save_adapter(folder, self.checkpoint)
        means = self.learner.score(self.split("validation"))[["accuracy", "loss"]].mean()
        with torch.no_grad():
            drifts = torch.stack(list(map(self.learner.drift, self.text["validation"])))
        means["drift"] = drifts.mean().item()
        return labelled(means.to_frame().T, layers=ranks["layers"].iloc[0], learning_rate=rate)

    def train_at_best_rate(
        self, ranks: pd.DataFrame, tries: Sequence[Path], schedule: Mapping[str, int], folder: Path
    ) -> float:
        """Returns the rate. `tries` are the tables of `try_rate`, each beside its adapter."""
        tried = pd.concat(map(read_table, tries), ignore_index=True)
        best, seed = best_rate(tried), self._add_adapter(ranks, schedule)
        rate = float(tried["learning_rate"][best])
        if ranks["seed"].iloc[0] == 0:  # the search has trained this one
            self.learner.load_adapter(tries[best].parent)
        else:
            self._train(rate, schedule, seed)
        self.learner.save_adapter(folder, self.checkpoint)
        return rate

    def held_out_scores(self, **about: Any) -> pd.DataFrame:
        """A row for each held-out question, and one for each piece of general text."""
        losses = self.learner.text_losses(self.text["held_out"])
        text = pd.DataFrame({"piece": range(len(losses)), "text_loss": losses})
        parameters = sum(weight.numel() for weight in self.learner.weights)
        scores = pd.concat([self.learner.score(self.split("held_out")), text])
        return labelled(scores, **about, parameters=parameters)

    def _add_adapter(self, ranks: pd.DataFrame, schedule: Mapping[str, int]) -> int:
        seed = schedule["seed"] + int(ranks["seed"].iloc[0])
        by_layer = dict(zip(ranks["layer"].tolist(), ranks["rank"].tolist(), strict=True))
        self.learner.add_adapter(by_layer, seed)
        return seed

    def _train(self, rate: float, schedule: Mapping[str, int], seed: int) -> None:
        epochs, step_questions = schedule["epochs"], schedule["step_questions"]
        self.learner.train(
            self.split("training"), self.text["training"], rate, epochs, step_questions, seed
        )
