"""The model's own forward pass, with hooks that record, skip or change its blocks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from answerlens.engine.attention import Mask, TreeAttention
from answerlens.engine.network import Block, Network, first_tensor
from answerlens.engine.trees import Tree

TREE_ATTENTION = "answerlens"
# Not cuDNN's, which builds a plan for each new shape, and ours change on every call.
KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
MAKES_OWN_MASKS = transformers.__version__.startswith("4.")

# Stands in for each block. It is given the block's index, the stream and the block itself.
Around = Callable[[int, Tensor, Callable[[Tensor], Tensor]], Tensor]


@dataclass
class Pass:
    """What the hooks do while the model runs."""

    network: Network
    rows: Callable[[Tensor], Tensor]  # from any stream to the tokens that are read: [n, d]
    head: Callable[[Tensor], Tensor]  # in place of the unembedding, for those tokens
    record: Tensor | None = None  # [n, 2L+1, d], to be filled
    around: Around | None = None
    attention: TreeAttention | None = None
    index: int = -1  # of the block that is running


_ACTIVE: ContextVar[Pass | None] = ContextVar("active", default=None)


class _Finished(Exception):
    """Leaves the model's forward pass before its logits."""


@contextmanager
def running(current: Pass) -> Iterator[None]:
    with _ACTIVE.set(current), sdpa_kernel(KERNELS), torch.no_grad():
        yield


def run(
    network: Network,
    tree: Tree,
    tokens: Tensor,
    attention: TreeAttention,
    record: Tensor | None = None,
    around: Around | None = None,
) -> Tensor:
    """Takes the tree's new `tokens` through the model, and returns the final norm's output for
    those that `attention` reads. `around` may turn the stream into several copies of the tree."""

    def rows(x: Tensor) -> Tensor:
        x = x.flatten(min(2, x.dim() - 1)).to(network.device)  # some keep several streams
        x = x.reshape(-1, len(tokens), x.shape[-1])
        return (x if attention.read is None else x.index_select(1, attention.read)).flatten(0, 1)

    if network.batching == "shared":
        # Without a mask, transformers would take each branch for a text of its own. This one is
        # long enough to be asked about any position.
        mask = tokens.new_ones(1, len(tokens) + tree.paths.shape[1])
        if MAKES_OWN_MASKS:  # unless it is given one, which is not read
            mask = tokens.new_zeros(1, 1, 1, 1, dtype=network.dtype)
        inputs = {
            "input_ids": tokens[None],
            "position_ids": network.tensor(tree.position)[None],
            "attention_mask": mask,
        }
        return _to_the_head(Pass(network, rows, _finish, record, around, attention), inputs)
    inputs = {"input_ids": tokens.view(len(tree.paths), -1)}
    return _to_the_head(Pass(network, rows, _finish, record, around), inputs)


def final_norm(network: Network, x: Tensor) -> Tensor:
    """Whatever the model does to the last point [n, d] before it unembeds it."""

    def skip(index: int, stream: Tensor, _: object) -> Tensor:
        return x.reshape(stream.shape) if index == len(network.blocks) - 1 else stream

    only_the_end = Pass(network, partial(torch.flatten, end_dim=-2), _finish, around=skip)
    return _to_the_head(only_the_end, {"input_ids": x.new_ones(len(x), 1, dtype=torch.long)})


def _finish(output: Tensor) -> Tensor:
    raise _Finished(output)


def _to_the_head(current: Pass, inputs: dict[str, Tensor]) -> Tensor:
    with running(current):
        try:
            current.network.model(**inputs, use_cache=False)
        except _Finished as finished:
            return finished.args[0]
    raise RuntimeError("the model did not call its unembedding")


def add_hooks(network: Network) -> None:
    """Outside a `Pass` they do nothing."""
    for block in {block.module: block for block in network.blocks}.values():
        _wrap(block.module, partial(_block, block))
        if block.attention:
            block.attention.register_forward_hook(partial(_record_attention, block))
    if mlp := getattr(network.blocks[-1].module, "mlp", None):
        _wrap(mlp, _last_mlp)
    _wrap(network.unembed, _head)


def _wrap(module: nn.Module, hook: Callable[..., Any]) -> None:
    own = module.forward

    def forward(*args: Any, **kwargs: Any) -> Any:
        if (current := _ACTIVE.get()) is None:
            return own(*args, **kwargs)
        x, *rest = args or [kwargs.pop("hidden_states")]
        return hook(current, lambda x: own(x, *rest, **kwargs), x)

    module.forward = forward


def _block(block: Block, current: Pass, own: Callable[[Tensor], Any], x: Tensor) -> Any:
    index = current.index = (current.index + 1) % len(current.network.blocks)
    record, extras = current.record, [None] * (block.extras or 0)

    def through(x: Tensor) -> Tensor:
        if current.attention:
            current.attention.enter(index)
        if record is not None and index == 0:
            record[:, 0] = current.rows(x)
        if record is not None and not block.attention:
            record[:, 2 * index + 1] = record[:, 2 * index]
        result = own(x)
        extras[:] = [] if block.extras is None else result[1:]
        return first_tensor(result)

    x = current.around(index, x, through) if current.around else through(x)
    if record is not None:
        record[:, 2 * index + 2] = current.rows(x)
    return x if block.extras is None else (x, *extras)


def _record_attention(block: Block, _: nn.Module, __: object, output: Any) -> None:
    if (current := _ACTIVE.get()) and (record := current.record) is not None:
        before, added = record[:, 2 * current.index], current.rows(first_tensor(output))
        torch.add(before, added, alpha=block.scale, out=record[:, 2 * current.index + 1])


def _head(current: Pass, _: object, x: Tensor) -> Tensor:
    with _ACTIVE.set(None):  # so that it may unembed
        return current.head(current.rows(x))


def _last_mlp(current: Pass, own: Callable[[Tensor], Any], x: Tensor) -> Any:
    """Nothing follows it, so only the tokens that are read need it."""
    read = current.attention.only_needed() if current.attention else None
    if read is None or x.dim() != 3:
        return own(x)
    read = read.to(x.device)
    result = own(x.index_select(1, read))
    whole = torch.zeros_like(x).index_copy_(1, read, first_tensor(result))
    return whole if isinstance(result, Tensor) else (whole, *result[1:])


def _attend(
    _: nn.Module, query: Tensor, key: Tensor, value: Tensor, attention_mask: Any, **options: Any
) -> tuple[Tensor, None]:
    current = _ACTIVE.get()
    assert current and current.attention, "the engine's model runs only through the engine"
    if MAKES_OWN_MASKS:
        attention_mask = Mask.sliding(options.get("sliding_window"))
    return current.attention(query, key, value, attention_mask, options), None


transformers.AttentionInterface.register(TREE_ATTENTION, _attend)
if not MAKES_OWN_MASKS:
    transformers.AttentionMaskInterface.register(
        TREE_ATTENTION, lambda mask_function, local_size=None, **_: Mask(mask_function, local_size)
    )
