"""What a lens says at many points, without holding all the logits."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from answerlens.engine.network import capped
from answerlens.engine.products import product
from answerlens.lens.head import Head
from answerlens.lens.tuned import TunedLens

BIT = math.log(2)


def read_curves(
    head: Head,
    lens: TunedLens | None,
    residual: Tensor,
    state: Tensor,
    token: Tensor,
    modules: bool = True,
) -> dict[str, Tensor]:
    """`read_tokens` under each lens, named as in `logit/prob`, of `residual` [s, 2L+1, d].
    Without `modules`, no point inside a block is read."""
    logit = read_tokens(head, residual if modules else residual[:, ::2], state, token)
    curves = {f"logit/{name}": values for name, values in logit.items()}
    if lens:
        tuned = read_tokens(head, lens.translate(residual[:, :-1:2]), state, token)
        for name, early in tuned.items():
            curves[f"tuned/{name}"] = torch.cat([early, logit[name][:, -1:]], dim=1)
    return curves


@torch.no_grad()
def read_tokens(head: Head, states: Tensor, state: Tensor, token: Tensor) -> dict[str, Tensor]:
    """For `states` [s, points, d], the `prob` and `rank` of `token[i]` in `states[state[i]]`, and
    that state's `entropy` and `top_prob`. All are [tokens, points]. Rank 1 is the top."""
    normal, cap = head.normalize(states).div_(BIT), head.cap and head.cap / BIT
    own = torch.einsum("npd,nd->np", normal[state], head.unembedding[token])
    own = capped(own if head.bias is None else own + head.bias[token, None] / BIT, cap)
    size = len(head.tiles[0])
    tile_of, place = token // size, (token % size)[:, None, None].expand(*own.shape, 1)
    above = own.new_empty(len(head.tiles), *own.shape)

    def count_above(index: int, logits: Tensor) -> None:
        higher = logits.index_select(0, state).gt_(own[..., None])
        # Rounding may put a token above itself, as `own` was made another way.
        itself = higher.gather(-1, place.clamp_max(higher.shape[-1] - 1))[..., 0]
        torch.sub(higher.sum(-1), itself.mul_((tile_of == index)[:, None]), out=above[index])

    peaks, total, entropy = _softmax(head, normal, count_above)
    return {
        "prob": ((own - peaks.amax(0)[state]).exp2() / total[state]).clamp_max(1),
        "rank": above.sum(0).int() + 1,
        "entropy": entropy[state],
        "top_prob": 1 / total[state],
    }


@torch.no_grad()
def read_top(head: Head, states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The likeliest token of each of `states` [s, d], its probability, and the entropy."""
    places: list[Tensor] = []
    normal = head.normalize(states).div_(BIT)
    peaks, total, entropy = _softmax(head, normal, lambda _, own: places.append(own.argmax(-1)))
    tile = peaks.argmax(0, keepdim=True)
    return (tile * len(head.tiles[0]) + torch.stack(places).gather(0, tile))[0], 1 / total, entropy


def _softmax(
    head: Head, normal: Tensor, visit: Callable[[int, Tensor], object]
) -> tuple[Tensor, Tensor, Tensor]:
    """Each tile's highest logit, the sum of all weights over the highest's, and the entropy.
    `visit` is shown each tile's logits. They are in bits, as `normal` must be, since a CPU makes
    powers of two four times as fast as those of e."""
    tiles, cap = head.tiles, head.cap and head.cap / BIT
    biases = [None] * len(tiles) if head.bias is None else (head.bias / BIT).split(len(tiles[0]))
    peaks, totals, moments = normal.new_empty(3, len(tiles), *normal.shape[:-1])
    for index, tile in enumerate(tiles):
        visit(index, logits := capped(product(normal, tile, biases[index]), cap))
        torch.amax(logits, -1, out=peaks[index])
        # Far below the peak, exp gives subnormal numbers, which a CPU is slow to handle.
        weights = logits.sub_(peaks[index, ..., None]).clamp_min_(-115).exp2()
        torch.sum(weights, -1, out=totals[index])
        torch.sum(weights.mul_(logits), -1, out=moments[index])
    drop = peaks - peaks.amax(0)
    total = (totals * drop.exp2()).sum(0)
    entropy = total.log() - BIT * ((moments + totals * drop) * drop.exp2()).sum(0) / total
    return peaks, total, entropy
