"""The one forward pass. It takes a flat list of tokens; who sees whom is the caller's business."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from answerlens.engine.network import Layer, Network, Rotary

# From a block's index and its queries, keys and values, each [tokens, heads, head size], to the
# attention's result, [tokens, heads * head size].
Attend = Callable[[int, Tensor, Tensor, Tensor], Tensor]

# Not cuDNN's, which builds a plan for each new shape, and ours change on every call.
KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@sdpa_kernel(KERNELS)
def run_blocks(
    network: Network,
    x: Tensor,
    positions: Tensor,
    attend: Attend,
    *,
    read: Tensor | None = None,
    blocks: slice = slice(0, None),
    record: Tensor | None = None,
) -> Tensor:
    """Takes the stream `x` [tokens, d] through the blocks, or some of them.

    Returns the last point for the tokens `read` (default: all), and writes all their points to
    `record` [read, 2L+1, d]. In the last block only they get queries and an MLP.
    """
    rotaries = {block.rotary for block in network.blocks}
    rotations = {rotary: _rotation(rotary, x, positions) for rotary in rotaries}
    rows: Tensor | slice = slice(None) if read is None else read
    if record is not None:
        record[:, 0] = x[rows]
    for index, block in enumerate(network.blocks[blocks], blocks.start):
        q, k, v = (part.view(len(x), -1, network.head_size) for part in block.project(x))
        q, k = map(rotations[block.rotary], (q, k))
        if index == len(network.blocks) - 1:
            x, q, rows = x[rows], q[rows], slice(None)
        middle = block.attention_out(attend(index, q, k, v)).add_(x)
        x = block.mlp(x if block.parallel else middle).add_(middle)
        if record is not None:
            record[:, 2 * index + 1] = middle[rows]
            record[:, 2 * index + 2] = x[rows]
    return x[rows]


def _rotation(rotary: Rotary | None, x: Tensor, positions: Tensor) -> Layer:
    """The rotary embedding for these positions, in place. It may cover only a head's start."""
    if rotary is None:
        return lambda heads: heads
    cos, sin = (part[0, :, None].chunk(2, dim=-1)[0] for part in rotary(x, positions[None]))
    half = cos.shape[-1]

    def rotate(heads: Tensor) -> Tensor:
        first, second = heads[..., :half], heads[..., half : 2 * half]
        turned = first * sin
        first.mul_(cos).addcmul_(second, sin, value=-1)
        torch.addcmul(turned, second, cos, out=second)
        return heads

    return rotate
