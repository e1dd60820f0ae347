"""Training a tuned lens: a ridge regression in closed form, then a few steps on the KL divergence.

States are computed a batch at a time and logits a layer at a time, so memory holds the lens and one
batch, however much text there is.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, islice, repeat

import numpy as np
import torch
from torch import Tensor

from answerlens.config.settings import LensTraining
from answerlens.engine.batches import Budget, explaining_memory
from answerlens.engine.devices import has_fast_bfloat16
from answerlens.engine.loading import Model
from answerlens.engine.network import capped
from answerlens.engine.products import product
from answerlens.io.progress import Progress
from answerlens.lens.head import Head
from answerlens.lens.scoring import boundary_states, in_groups
from answerlens.lens.text import lens_text
from answerlens.lens.tuned import TunedLens

RIDGE = 0.25  # times width over tokens, on features of unit variance
LEARNING_RATE = 0.15  # over the width, in units of the target's spread


@dataclass(frozen=True)
class Regression:
    """For each layer, from a state h to `target_mean + target_spread * (z @ slope + offset)`, where
    z is `(h - mean) / spread`. In these units one learning rate suits every layer and model."""

    mean: Tensor  # [L, d]
    spread: Tensor  # [L, d]
    slope: Tensor  # [L, d, d]
    offset: Tensor  # [L, d]
    target_mean: Tensor  # [d]
    target_spread: Tensor  # [d]

    def standardize(self, states: Tensor, layer: int) -> Tensor:
        return (states[:, layer] - self.mean[layer]) / self.spread[layer]

    def as_lens(self) -> TunedLens:
        weight = (self.slope / self.spread[:, :, None]).mul_(self.target_spread).mT
        bias = self.target_mean + self.target_spread * self.offset
        bias = bias - torch.einsum("loi,li->lo", weight, self.mean)
        weight.diagonal(dim1=1, dim2=2).sub_(1)
        return TunedLens(list(weight.contiguous()), bias)


@explaining_memory("in training the lens")
def train_lens(model: Model, settings: LensTraining, seed: int) -> TunedLens:
    network, head = model.network, Head.of(model.network)
    pieces = lens_text(model, settings.text, settings.tokens, seed, held_out=False)
    states = partial(boundary_states, network)
    batches = chain.from_iterable(in_groups(pieces, 1024, states))
    regression = fit_ridge(head, batches, sum(map(len, pieces)))
    passes = (in_groups(pieces, settings.step_tokens, states) for _ in repeat(None))
    refine(regression, head, chain.from_iterable(passes), settings.steps)
    return regression.as_lens()


@torch.no_grad()
def fit_ridge(head: Head, batches: Iterator[Tensor], tokens: int) -> Regression:
    """The target is the final state at a fixed length, as the norm disregards length."""
    first = next(batches)
    layers, width = first.shape[1] - 1, first.shape[2]
    length = head.scale(first[:, -1]).median()
    # Sums are taken around a rough centre, or float32 would lose the variance beside a large mean.
    centre = first[:, :-1].median(0).values
    usual = first[:, :-1].square().mean(-1).median(0).values
    xx, xy = first.new_zeros(2, layers, width + 1, width + 1)
    y_sum, y_squares = first.new_zeros(2, width)
    progress = Progress("Ridge regression", tokens, "tokens")
    for states in chain([first], batches):
        y = head.centre(states[:, -1]) / head.scale(states[:, -1]) * length
        y_sum, y_squares = y_sum + y.sum(0), y_squares + y.square().sum(0)
        for layer in range(layers):
            # A text's first token has a huge state, which would otherwise decide the whole fit.
            weight = (usual[layer] / states[:, layer].square().mean(-1, keepdim=True)).clamp_max(1)
            x = torch.nn.functional.pad(states[:, layer] - centre[layer], (0, 1), value=1)
            weighted = (x * weight).T.contiguous()
            xx[layer] += product(weighted, x.T)
            xy[layer, :, :width] += product(weighted, y.T)
        progress.advance(len(states))

    target_mean = y_sum / tokens
    target_spread = (y_squares / tokens - target_mean**2).clamp_min(1e-8 * length**2).sqrt()
    mean, spread, offset = first.new_empty(3, layers, width)
    slope = first.new_empty(layers, width, width)
    solver = "cpu" if first.device.type == "mps" else first.device  # MPS has no float64
    for layer in range(layers):
        sums, products, wide_spread, wide_mean = (
            part.to(solver).double()
            for part in (xx[layer], xy[layer, :, :width], target_spread, target_mean)
        )
        sums, products = sums / sums[-1, -1], products / sums[-1, -1]
        x_mean, y_mean = sums[-1, :-1], products[-1]
        covariance = sums[:-1, :-1] - x_mean.outer(x_mean)
        scale = covariance.diagonal().clamp_min(1e-8 * usual[layer].item()).sqrt()
        correlation = covariance / scale.outer(scale)
        correlation.diagonal().add_(RIDGE * width / tokens)
        cross = (products[:-1] - x_mean.outer(y_mean)) / scale.outer(wide_spread)
        slope[layer] = torch.linalg.solve(correlation, cross).float()
        mean[layer], spread[layer] = (centre[layer].to(solver) + x_mean).float(), scale.float()
        offset[layer] = ((y_mean - wide_mean) / wide_spread).float()
    return Regression(mean, spread, slope, offset, target_mean, target_spread)


def refine(
    regression: Regression, head: Head, batches: Iterable[Iterable[Tensor]], steps: int
) -> None:
    """Adam on the KL divergence, with a rate that falls to zero. It changes `regression`.
    A step takes one batch, which may come in parts."""
    layers, width = regression.mean.shape
    # These share their memory with the regression.
    parts = [
        (
            regression.slope[layer].detach().requires_grad_(),
            regression.offset[layer].detach().requires_grad_(),
        )
        for layer in range(layers)
    ]
    slopes, offsets = zip(*parts, strict=True)
    groups = [
        {"params": slopes, "lr": LEARNING_RATE / width},
        {"params": offsets, "lr": LEARNING_RATE / 10},
    ]
    optimizer = torch.optim.Adam(groups, betas=(0.8, 0.99))
    rates, divergence = [group["lr"] for group in optimizer.param_groups], Divergence(head)
    progress = Progress("Refining the lens", steps, "steps")
    for step, batch in enumerate(islice(batches, steps)):
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * (1 - step / steps)
        states = list(batch)
        gradient = divergence.gradient_from(head.normalize(torch.cat([x[:, -1] for x in states])))
        for layer, (slope, offset) in enumerate(parts):
            guess = torch.cat([regression.standardize(x, layer) for x in states]) @ slope + offset
            normal = head.normalize(regression.target_mean + regression.target_spread * guess)
            normal.backward(gradient(normal))
            optimizer.step()  # only this layer has a gradient
            optimizer.zero_grad()
        progress.advance()


class Divergence:
    """The gradient of the KL divergence from the model's output. It is noisy with so few tokens,
    so where bfloat16 is fast its rounding costs nothing."""

    def __init__(self, head: Head) -> None:
        rows, self.cap = head.unembedding, head.cap
        if not self.cap:
            rows = rows - rows.mean(0)  # same probabilities, smaller logits
        self.rows = rows.bfloat16() if has_fast_bfloat16(rows.device) else rows
        self.bias = None if head.bias is None else head.bias.to(self.rows.dtype)
        self.budget = Budget(sys.maxsize)  # of the tokens whose logits are held at once

    def gradient_from(self, final: Tensor) -> Callable[[Tensor], Tensor]:
        """From normed states [n, d] to the gradient of their mean divergence from `final`."""

        @lru_cache(1)  # unless memory runs out there is one part, and every layer reuses it
        def output(some: slice) -> Tensor:
            return self._logits(final[some]).softmax(-1)

        def summed(normal: Tensor, some: slice) -> Tensor:
            logits = self._logits(normal[some])
            error = logits.softmax(-1).sub_(output(some))
            if self.cap:
                error *= 1 - (logits / self.cap).square()
            return product(error, self.rows.T).float()

        def gradient(normal: Tensor) -> Tensor:
            parts = self.budget.batches(np.ones(len(final), dtype=int), partial(summed, normal))
            return torch.cat(list(parts)) / len(final)

        return gradient

    def _logits(self, normal: Tensor) -> Tensor:
        return capped(product(normal.detach().to(self.rows.dtype), self.rows, self.bias), self.cap)
