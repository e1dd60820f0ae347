"""A run's tuned decoders, as they are stored and used on new prompts."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from answerlens.detection.linear import Linear
from answerlens.detection.probe import probe_point, unit_scale
from answerlens.engine.generation import generate
from answerlens.engine.greedy import greedy
from answerlens.engine.trees import Tokens
from answerlens.errors import InputError
from answerlens.framework.live import LiveModel
from answerlens.io.files import read_json, write_text
from answerlens.io.validation import require_known
from answerlens.recall.repair.scores import FirstStep, Mix

FORMAT_VERSION = 1


def gate_states(residual: Tensor) -> np.ndarray:
    """What the gate's probe reads of states [n, 2L+1, d]."""
    return unit_scale(residual[:, probe_point(residual.shape[1])].float().cpu().numpy())


@dataclass(frozen=True)
class Decoders:
    mixes: dict[str, Mix]  # by decoder
    banned: list[int]
    gate: Linear  # above 0, it expects greedy's answer to be wrong

    def answer(self, live: LiveModel, prompts: list[str], decoder: str) -> pd.DataFrame:
        """Each `prompt` with its `answer`, its first `token`, and the one that greedy takes."""
        steps = live.study.answer_tokens(live.name)
        encoded = live.encode(prompts, room=steps - 1)
        made, likeliest = self.decode(live, encoded, steps, decoder)
        text = live.model.vocabulary.continuation
        columns = {
            "prompt": prompts,
            "answer": list(map(text, made)),
            "token": [text(tokens[:1]) for tokens in made],
            "greedy_token": [text([token]) for token in likeliest],
        }
        return pd.DataFrame(columns)

    def decode(
        self, live: LiveModel, prompts: Sequence[Tokens], steps: int, decoder: str
    ) -> tuple[list[list[int]], list[int]]:
        """Each prompt's new tokens, from one pass, and the first token that greedy would take."""
        require_known("repair", "decoder", decoder, self.mixes)
        network, head, lens = live.model.network, live.head, live.lens
        banned, later = network.tensor(self.banned).long(), greedy(network, len(prompts) * steps)
        likeliest = network.tensor(np.zeros(len(prompts), int))

        def choose(residual: Tensor, output: Tensor, rows: np.ndarray, step: int) -> Tensor:
            if step:
                return later(output, rows, step)
            first = FirstStep(head, lens, banned, residual)
            likeliest[network.tensor(rows)] = first.greedy
            chosen = first.choose(decoder, self.mixes[decoder])
            if decoder != "gated":
                return chosen
            doubted = self.gate.log_odds(gate_states(residual)) > 0
            return torch.where(network.tensor(doubted), chosen, first.greedy)

        made: dict[int, list[int]] = {}
        for batch in generate(
            network, prompts, steps, ends=live.model.vocabulary.ends,
            choose_by_states=choose, batch_tokens=live.own.batch_tokens,
        ):  # fmt: skip
            made |= zip(batch.rows.tolist(), batch.tokens, strict=True)
        return [made[row] for row in range(len(prompts))], likeliest.tolist()

    def save(self, path: str | Path) -> None:
        record = {
            "format_version": FORMAT_VERSION,
            "mixes": {decoder: mix._asdict() for decoder, mix in self.mixes.items()},
            "banned": self.banned,
            "gate": json.loads(self.gate.text),
        }
        write_text(path, json.dumps(record))

    @classmethod
    def load(cls, path: str | Path) -> Decoders:
        record = read_json(path)
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path}: made by a later answerlens. Upgrade to read it.")
        mixes = {decoder: Mix(**mix) for decoder, mix in record["mixes"].items()}
        return cls(mixes, record["banned"], Linear.parse(json.dumps(record["gate"])))
