"""A model that learns to prefer true answers, through a LoRA on some of its layers."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import batched, cycle
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.attention import sdpa_kernel
from torch.nn.functional import kl_div, softplus
from transformers import get_linear_schedule_with_warmup
from transformers.pytorch_utils import Conv1D

from answerlens.engine.adapting import read_adapter
from answerlens.engine.batches import explaining_memory
from answerlens.engine.bitsandbytes_layers import import_bitsandbytes
from answerlens.engine.forward import KERNELS
from answerlens.engine.placement import largest_list
from answerlens.engine.trees import shared_length
from answerlens.errors import InputError
from answerlens.hub.models import Checkpoint
from answerlens.io.progress import Progress
from answerlens.io.vocabulary import Vocabulary
from answerlens.subspaces.layer_training.likelihood import Likelihood, Text

SHARPNESS = 2  # of the loss, for each nat by which a true answer's tokens lead a false one's
WARM_UP = 0.1  # of the steps


class Asked(NamedTuple):
    """A question as the model reads it, with its true answers first."""

    passage: str
    question: str
    split: str
    texts: list[Text]
    true: int  # how many answers are


def encode_questions(answers: pd.DataFrame, vocabulary: Vocabulary) -> list[Asked]:
    texts, ends = answers["text"].tolist(), answers["answer"].tolist()
    prompts = [text.removesuffix(end).rstrip() for text, end in zip(texts, ends, strict=True)]
    encoded = [
        Text(whole, max(1, min(shared_length(prompt, whole), len(whole) - 1)))
        for prompt, whole in zip(
            vocabulary.encode(prompts), vocabulary.encode(texts, ends), strict=True
        )
    ]
    questions = answers.reset_index(drop=True).groupby(["passage", "question", "split"], sort=False)
    return [
        Asked(passage, question, split, [encoded[row] for row in rows], int(own["label"].sum()))
        for (passage, question, split), own in questions
        for rows in [own.sort_values("label", ascending=False, kind="stable").index]
    ]


class Learner:
    """Changes transformers' `model` in place. `questions` are all that it will be given."""

    def __init__(self, model: Any, questions: Sequence[Asked]) -> None:
        longest = max(questions, key=lambda own: max(len(text.tokens) for text in own.texts))
        ends = sorted(longest.texts, key=lambda text: len(text.tokens))
        with explaining_memory("in its first pass"):
            self.likelihood = Likelihood.proven(model, [ends[0], ends[-1]])
        self.model = model
        self.adapted: Any = None

    @property
    def weights(self) -> list[Tensor]:
        """Those that are trained."""
        return [weight for weight in self.model.parameters() if weight.requires_grad]

    def add_adapter(self, ranks: Mapping[int, int], seed: int) -> None:
        """A LoRA on every linear map in some layers. `ranks` are by layer, counted from 1."""
        import_bitsandbytes()  # before peft does
        from peft import LoraConfig, get_peft_model

        names = {module: name for name, module in self.model.named_modules()}
        targets = {
            names[module]: rank
            for layer, rank in ranks.items()
            for module in largest_list(self.model)[layer - 1].modules()
            if isinstance(module, nn.Linear | Conv1D) or hasattr(module, "qweight")
        }
        usual = max(ranks.values())
        others = {name: rank for name, rank in targets.items() if rank != usual}
        # Alpha is the rank, so a unit of rank moves its layer as fast in every training.
        config = LoraConfig(
            task_type="CAUSAL_LM",
            target_modules=list(targets),
            r=usual,
            lora_alpha=usual,
            rank_pattern=others,
            alpha_pattern=others,
        )
        torch.manual_seed(seed)
        try:
            with warnings.catch_warnings(action="ignore"):  # that it transposes GPT-2's weights
                self.adapted = get_peft_model(self.model, config).eval()
        except ValueError as error:
            raise InputError(f"PEFT cannot put a LoRA on this model: {error}") from None

    def load_adapter(self, folder: Path) -> None:
        """Gives the adapter the weights of one with the same ranks."""
        from peft import set_peft_model_state_dict

        set_peft_model_state_dict(self.adapted, read_adapter(folder))

    def save_adapter(self, folder: Path, base: Checkpoint) -> None:
        """The folder can then be a model's `source`."""
        config, local = self.adapted.active_peft_config, base.revision == "local"
        config.base_model_name_or_path = base.folder if local else base.source
        config.revision = None if local else base.revision
        self.adapted.save_pretrained(str(folder), save_embedding_layers=False)
        (folder / "README.md").unlink(missing_ok=True)  # an empty form of a model card

    @explaining_memory("in training")
    def train(
        self,
        questions: Sequence[Asked],
        pieces: Sequence[list[int]],
        rate: float,
        epochs: int,
        step_questions: int,
        seed: int,
    ) -> None:
        """Adam, with a rate that rises and then falls to 0. Each step also lowers the `drift` on
        one of `pieces`: the preference alone is as well met by a model that can no longer write."""
        steps = list(batched(shuffled(questions, epochs, seed), step_questions, strict=False))
        weights = self.weights
        adam = torch.optim.Adam(weights, rate, fused=True)
        schedule = get_linear_schedule_with_warmup(adam, ceil(WARM_UP * len(steps)), len(steps) + 1)
        narrow = self.model.dtype == torch.float16  # in which small gradients would vanish
        scaler = torch.amp.GradScaler(self.model.device.type, 2**8, enabled=narrow)
        progress = Progress("Training", len(steps), "steps")
        for step, piece in zip(steps, cycle(pieces)):
            scaler.scale(self.drift(piece)).backward()
            for leads in self._leads(step):
                loss = torch.stack(list(map(preference_loss, leads))).sum()
                scaler.scale(loss / len(step)).backward()
            scaler.unscale_(adam)
            nn.utils.clip_grad_norm_(weights, 1)
            with warnings.catch_warnings(action="ignore"):  # that this skips the rate of 0
                schedule.step()
            scaler.step(adam)
            scaler.update()
            adam.zero_grad()
            progress.advance()

    @torch.no_grad()
    @explaining_memory("in scoring")
    def score(self, questions: Sequence[Asked]) -> pd.DataFrame:
        """For each question, the `loss`, and as `accuracy` the share of its pairs of a true and a
        false answer in which the true one is likelier. A tie is half."""
        progress, rows = Progress("Scoring", len(questions), "questions"), []
        for leads in self._leads(questions):
            rows += [
                (float(((own > 0) + 0.5 * (own == 0)).mean()), float(preference_loss(own)))
                for own in leads
            ]
            progress.advance(len(leads))
        about = pd.DataFrame([own[:2] for own in questions], columns=["passage", "question"])
        return about.join(pd.DataFrame(rows, columns=["accuracy", "loss"]))

    def drift(self, piece: list[int]) -> Tensor:
        """The KL divergence from the model without its adapter, in nats a token."""
        tokens = torch.tensor([piece], device=self.model.device)

        def log_probabilities() -> Tensor:
            with sdpa_kernel(KERNELS):
                logits = self.model(input_ids=tokens, use_cache=False).logits[0]
            return logits.log_softmax(-1, dtype=torch.float32)

        with torch.no_grad(), self.adapted.disable_adapter():
            before = log_probabilities()
        return kl_div(log_probabilities(), before, reduction="batchmean", log_target=True)

    @torch.no_grad()
    def text_losses(self, pieces: Sequence[list[int]]) -> list[float]:
        """Each piece's cross-entropy, in nats a token."""
        texts = [Text(piece, 1) for piece in pieces]
        passes = self.likelihood.passes([[text] for text in texts])
        return [loss for some in passes for loss in (-self.likelihood(texts[some])).tolist()]

    def _leads(self, questions: Sequence[Asked]) -> Iterator[list[Tensor]]:
        """A pass at a time: by how much each true answer is likelier than each false one."""
        for some in self.likelihood.passes([own.texts for own in questions]):
            means = self.likelihood([text for own in questions[some] for text in own.texts])
            parts = means.split([len(own.texts) for own in questions[some]])
            yield [
                part[: own.true, None] - part[own.true :]
                for own, part in zip(questions[some], parts, strict=True)
            ]


def preference_loss(leads: Tensor) -> Tensor:
    """The logistic loss of a question's pairs."""
    return softplus(-SHARPNESS * leads).mean()


def shuffled(questions: Sequence[Asked], epochs: int, seed: int) -> Iterator[Asked]:
    """Each epoch in a new order. A passage's questions stay together, to share its tokens."""
    rng = np.random.default_rng(seed)
    passages, names = pd.factorize(np.array([own.passage for own in questions]))
    for _ in range(epochs):
        order = np.argsort(rng.permutation(len(names))[passages], kind="stable")
        yield from (questions[index] for index in order)
