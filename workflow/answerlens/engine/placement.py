"""Putting a model on its device, or spreading it over several cards.

The first card is home: it holds the embeddings, the stream, attention and every cache. The others
hold only blocks' weights, and their inputs visit them. So the rest of the engine sees one device.
"""

import re
from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from answerlens.errors import InputError

HOME_COPIES = 3  # of the weights outside the blocks: themselves, and the head's in float32


def cards_of(device: str, gpus: int) -> list[str]:
    """The devices that a model's weights go to. Only CUDA has more than one."""
    if device != "cuda" or gpus == 1:
        return [device]
    if gpus > (present := torch.cuda.device_count()):
        raise InputError(f"`gpus` is {gpus}, but this process sees only {present}.")
    return [f"cuda:{index}" for index in range(gpus)]


def place(model: Any, cards: list[str]) -> None:
    """Moves a model to the cards, with about as many bytes on each. Its own pass still works."""
    home = torch.device(cards[0])
    if len(cards) == 1:
        nn.Module.to(model, home)  # transformers' own `to` refuses some quantized models
        return
    blocks = largest_list(model)
    sizes = np.array(list(map(_bytes, blocks)))
    ends = HOME_COPIES * (_bytes(model) - sizes.sum()) + sizes.cumsum()
    shares = ((ends - sizes / 2) / ends[-1] * len(cards)).astype(int)
    for block, share in zip(blocks, shares, strict=True):
        block.to(cards[share])
        block.forward = _visiting(block.forward, torch.device(cards[share]), home)
    placed = set(blocks.modules())
    for module in model.modules():
        if module not in placed:
            module._apply(lambda tensor: tensor.to(home), recurse=False)


def largest_list(model: nn.Module) -> nn.ModuleList:
    """The list that holds a model's blocks."""
    for_text = (m for name, m in model.named_modules() if not re.search("vis|image|audio", name))
    return max((module for module in for_text if isinstance(module, nn.ModuleList)), key=_bytes)


def _visiting(function: Callable, card: torch.device, home: torch.device) -> Callable:
    def visit(*args: Any, **kwargs: Any) -> Any:
        args, kwargs = tree_map_only(Tensor, lambda tensor: tensor.to(card), (args, kwargs))
        return tree_map_only(Tensor, lambda tensor: tensor.to(home), function(*args, **kwargs))

    return visit


def _bytes(module: nn.Module) -> int:
    """With its buffers, which are all that a quantized layer has."""
    return sum(tensor.nbytes for tensor in chain(module.parameters(), module.buffers()))
