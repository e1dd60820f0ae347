"""Each kind of model work: our way, the peer's, how far they differ, and the arithmetic needed."""

import gc
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

import inputs
from answerlens.engine.ablation import ablation_grids
from answerlens.engine.generation import generate
from answerlens.engine.loading import load_model
from answerlens.engine.prefixes import last_token_states
from answerlens.hub.models import fetch_model
from answerlens.io.measurements import MEASURES
from answerlens.lens.head import Head
from answerlens.lens.readout import read_tokens
from answerlens.recall.settings import ANSWER_TOKENS as STEPS
from harness import relative_error
from peer import Peer

# The second paper's configuration, for one model. The tuned lens adds half as many points again.
QUERIES, CURVES, ABLATIONS = 60142, 72000 * 3 // 2, 400
COUNTS = {"generation": (16, 512), "curves": (8, 256), "ablation": (1, 3)}
KINDS = ("states", *COUNTS, "recall")


@dataclass
class Work:
    name: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    error: Callable[[Any, Any], float]
    operations: float  # that the work needs


class Bench:
    def __init__(self, source: str, data: Path | None, device: str, dtype: str) -> None:
        checkpoint = fetch_model(source)
        model = load_model(checkpoint, device=device, dtype=dtype)
        self.network, self.encode, self.data = model.network, model.vocabulary.encode, data
        self.scale, self.folder = 4 if device == "cuda" else 1, checkpoint.folder
        self.take_peer(faster=False)
        network, config = self.network, self.network.model.config
        used = getattr(config, "num_experts_per_tok", 1) / getattr(config, "num_local_experts", 1)
        weights = (weight for layer in self.peer.layers for weight in layer._module.parameters())
        self.token_cost = 2 * sum(w.numel() * (used if w.dim() == 3 else 1) for w in weights)
        self.logits_cost = 2 * network.unembed.weight.numel()
        # In the last block, a token that is not read needs only its key and value.
        heads = config.num_attention_heads
        keys_cost = 4 * network.width**2 * getattr(config, "num_key_value_heads", heads) / heads
        self.unread = self.token_cost / len(network.blocks) - keys_cost
        self.head = Head.of(network)
        assert self.head.tiles  # packed here, as the weights are when they load

    def take_peer(self, faster: bool) -> None:
        vars(self).pop("peer", None)  # three copies of the weights might not fit
        gc.collect()
        self.peer = Peer(self.folder, self.network, faster)
        warm_up = self.encode(["A warm-up", "for both"])
        self.peer.generate(warm_up, 2, 2)
        list(generate(self.network, warm_up, 2))

    def works(self, kind: str) -> Iterator[Work]:
        """Of one of `KINDS`: small, then large."""
        if kind == "states":
            yield self.states("MuSeRC questions", 1)
            yield self.states("MuSeRC passages", 4 * self.scale)
            yield self.states("short English", 10)
            yield self.states("one long passage", 1)
        elif kind == "recall":
            yield self.recall(200 // self.scale)
        else:
            yield from (getattr(self, kind)(count * self.scale) for count in COUNTS[kind])

    def states(self, kind: str, count: int) -> Work:
        texts = self.encode(inputs.answered(self.data, kind, count))
        shared = sum(map(len, texts)) / len(_prefix_lengths(texts))
        name = kind if self.data else kind.replace("MuSeRC", "sample")
        batch = max(1, 2048 * self.scale**2 // max(map(len, texts)))
        return Work(
            f"States, {name}: {len(texts)} answers, sharing leaves 1 token in {shared:.1f}",
            lambda: list(last_token_states(self.network, texts)),
            lambda: self.peer.states(texts, batch),
            lambda ours, theirs: max(relative_error(b.residual, theirs[b.row]) for b in ours),
            self._passes(texts),
        )

    def generation(self, count: int) -> Work:
        prompts = self.encode(inputs.queries(self.data, count))

        def error(ours: list, theirs: tuple[np.ndarray, np.ndarray]) -> float:
            """Of the states, where the tokens are the same. A near tie may fall either way."""
            same = np.empty(len(prompts), bool)
            for batch in ours:
                same[batch.rows] = (theirs[0][batch.rows] == batch.tokens).all(1)
            if not same.all():
                print(f"{(~same).sum()} of {len(same)} generations differ.")
            assert same.mean() > 0.99 or self.network.dtype != torch.float32
            return max(
                relative_error(kept.residual[own], theirs[1][kept.row, kept.step.clip(max=1)][own])
                for kept in (batch.states for batch in ours)
                for own in [same[kept.row] | (kept.step == 0)]
            )

        later = len(prompts) * ((STEPS - 1) * self.token_cost + STEPS * self.logits_cost)
        return Work(
            f"Generation with states: {len(prompts)} queries",
            lambda: list(generate(self.network, prompts, STEPS, keep=lambda *_: [0, STEPS - 1])),
            lambda: self.peer.generate(prompts, STEPS, 256 * self.scale),
            error,
            self._passes(prompts) + later,
        )

    def curves(self, count: int) -> Work:
        network, head = self.network, self.head
        batches = last_token_states(network, self.encode(inputs.queries(self.data, count)))
        states = network.tensor(np.concatenate([batch.residual for batch in batches])).float()
        tokens = head.logits(states[:, -1]).argmax(-1)

        def ours() -> np.ndarray:
            parts = zip(states.split(32), tokens.split(32), strict=True)
            read = [read_tokens(head, x, network.tensor(np.arange(len(x))), t) for x, t in parts]
            return np.array([torch.cat([r[name] for r in read]).cpu().numpy() for name in MEASURES])

        return Work(
            f"Lens curves: {len(states)} states",
            ours,
            lambda: self.peer.curves(states, tokens, 4 * self.scale**2),
            relative_error,
            states[..., 0].numel() * self.logits_cost,
        )

    def ablation(self, count: int) -> Work:
        prompts, layers = self.encode(inputs.queries(self.data, count)), len(self.network.blocks)
        targets = [next(generate(self.network, [prompt], 1)).tokens[0] for prompt in prompts]
        cases, lengths = list(zip(prompts, targets, strict=True)), np.array(list(map(len, prompts)))
        passes = (lengths * (lengths + 1)).sum() * (layers - 1) / 2
        unread = (lengths * (lengths - 1)).sum() * (layers - 1)
        return Work(
            f"Ablation grid: {count} queries",
            lambda: list(ablation_grids(self.network, prompts, targets)),
            lambda: [self.peer.ablate(text, token, 128 * self.scale) for text, [token] in cases],
            lambda ours, theirs: max(
                abs(a[0] - b).max() for a, b in zip(ours, theirs, strict=True)
            ),
            passes * self.token_cost
            - unread * self.unread
            + 2 * layers * lengths.sum() * self.logits_cost,
        )

    def recall(self, fraction: int) -> Work:
        parts = [
            self.generation(QUERIES // fraction),
            self.curves(CURVES // fraction),
            self.ablation(ABLATIONS // fraction),
        ]
        return Work(
            f"Recall in total: 1/{fraction} of the paper's",
            lambda: [part.ours() for part in parts],
            lambda: [part.theirs() for part in parts],
            lambda *sides: max(part.error(a, b) for part, a, b in zip(parts, *sides, strict=True)),
            sum(part.operations for part in parts),
        )

    def _passes(self, texts: list[list[int]]) -> float:
        """Each distinct prefix's last token, through the weights and over the tokens before it."""
        network, lengths = self.network, _prefix_lengths(texts)
        attention = 4 * (len(network.blocks) - 1) * network.width
        unread = (len(lengths) - len(texts)) * self.unread
        return len(lengths) * self.token_cost - unread + sum(lengths) * attention


def _prefix_lengths(texts: list[list[int]]) -> list[int]:
    return [len(p) for p in {tuple(t[: end + 1]) for t in texts for end in range(len(t))}]
