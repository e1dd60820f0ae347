"""How each decoder chooses an answer's first token. The rest of the answer is greedy."""

import math
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from answerlens.engine.network import capped
from answerlens.engine.products import product
from answerlens.lens.head import Head
from answerlens.lens.tuned import TunedLens

CANDIDATES = 40  # the lens is read at these tokens only, so it costs next to nothing
DOLA_PLAUSIBLE = 0.1  # of the top probability, as in Chuang et al. (2024)


class Mix(NamedTuple):
    """A token's score is (1 - weight) * output + weight * lens at `layer` - prior * lens at 0.

    Layer 0 has seen only the prompt's last token, so its lens tells what would follow that token
    whatever the subject. The default mix reads no lens.
    """

    layer: int = 0
    weight: float = 0
    prior: float = 0


class Candidates:
    """The likeliest tokens of some states [n, 2L+1, d], and their logits under a lens."""

    def __init__(
        self, head: Head, lens: TunedLens | None, residual: Tensor, logits: Tensor, count: int
    ) -> None:
        self.head, self.lens, self.residual = head, lens, residual
        self.output, self.tokens = logits.topk(min(count, CANDIDATES))
        self.unembedding = head.unembedding[self.tokens]
        self._read: dict[int, Tensor] = {}

    def at(self, layer: int) -> Tensor:
        """Logits [n, candidates]. A softmax would shift a row's alike, and change no choice."""
        if layer not in self._read:
            head, state = self.head, self.residual[:, 2 * layer].float()
            if self.lens:
                state = state + product(state, self.lens.weight[layer], self.lens.bias[layer])
            logits = torch.einsum("nkd,nd->nk", self.unembedding, head.normalize(state))
            shifted = logits if head.bias is None else logits + head.bias[self.tokens]
            self._read[layer] = capped(shifted, head.cap)
        return self._read[layer]

    def best(self, scores: Tensor) -> Tensor:
        return self.tokens.gather(1, scores.argmax(1, keepdim=True))[:, 0]


class FirstStep:
    """The states [n, 2L+1, d] at the ends of some prompts, from which each decoder chooses."""

    def __init__(
        self, head: Head, lens: TunedLens | None, banned: Tensor, residual: Tensor
    ) -> None:
        """With no tuned `lens`, the logit lens is read. `banned` are the function words' tokens."""
        self.head, self.lens, self.banned, self.residual = head, lens, banned, residual
        self.logits = head.logits(residual[:, -1].float())

    @cached_property
    def greedy(self) -> Tensor:
        return self.logits.argmax(1)

    def choose(self, decoder: str, mix: Mix) -> Tensor:
        """A token for each prompt. DoLa takes only the layer of `mix`."""
        if decoder == "greedy":
            return self.greedy
        if decoder == "dola":
            top = self._any_words
            implausible = top.output < top.output[:, :1] + math.log(DOLA_PLAUSIBLE)
            return top.best((top.output - top.at(mix.layer)).masked_fill(implausible, -math.inf))
        top = self._content_words
        mixed = (1 - mix.weight) * top.output + mix.weight * top.at(mix.layer)
        return top.best(mixed - mix.prior * top.at(0))

    @cached_property
    def _any_words(self) -> Candidates:
        return Candidates(self.head, None, self.residual, self.logits, self.logits.shape[1])

    @cached_property
    def _content_words(self) -> Candidates:
        allowed = self.logits.index_fill(1, self.banned, -math.inf)
        count = allowed.shape[1] - len(self.banned)
        return Candidates(self.head, self.lens, self.residual, allowed, count)
