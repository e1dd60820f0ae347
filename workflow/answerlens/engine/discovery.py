"""Finds a model's blocks, modules and head by watching its own forward pass."""

import sys
from collections import Counter
from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from answerlens.engine.network import Block, Network, first_tensor
from answerlens.engine.placement import largest_list
from answerlens.errors import InputError

TOLERANCE = 2e-3  # well above float32's rounding, and well below a missed module, norm or scale
CAPS = ("final_logit_softcapping", "logits_soft_cap", "output_logit_soft_cap")
CONTEXTS = ("max_position_embeddings", "max_seq_len", "max_target_positions")


class OwnPass(NamedTuple):
    residual: Tensor  # [texts, tokens, 2L+1, d]
    logits: Tensor  # [texts, tokens, vocabulary]
    called: set[nn.Module]  # those of the blocks' parts that ran


def discover(model: Any, texts: Tensor, dtype: torch.dtype) -> tuple[Network, OwnPass]:
    """From one pass over `texts` [texts, tokens], in float32."""
    unembed = model.get_output_embeddings()
    if type(getattr(unembed, "weight", None)) is not nn.Parameter:
        raise InputError("it has no plain unembedding")
    kinds, entering = set(map(type, largest_list(model))), []
    calls: list[tuple[Any, Any, int | None]] = []  # each module, its output and its extras
    listed = {module for module in model.modules() if type(module) in kinds}
    inside = {part for block in listed for part in block.modules()}

    def enter(_: nn.Module, args: tuple, kwargs: dict) -> None:
        entering.append((args[0] if args else kwargs["hidden_states"]).to(texts.device, copy=True))

    def leave(module: nn.Module, _: object, result: Any) -> None:
        value = first_tensor(result)
        kept = value.to(texts.device, copy=True) if isinstance(value, Tensor) else None
        calls.append((module, kept, len(result) - 1 if isinstance(result, tuple | list) else None))

    with ExitStack() as hooks:
        for block in listed:
            hooks.enter_context(block.register_forward_pre_hook(enter, with_kwargs=True))
        for module in (*inside, unembed):
            hooks.enter_context(module.register_forward_hook(leave))
        logits = model(input_ids=texts, use_cache=False).logits
    if logits.isnan().any() or logits.isposinf().any():
        raise InputError("its logits are not finite, even in float32, so its weights are damaged")
    ends = [at for at, (module, *_) in enumerate(calls) if module in listed]
    if not ends or calls[-1][0] is not unembed:
        raise InputError("it is not a list of blocks followed by an unembedding")
    shapes = {x.shape for x in (*entering, *(calls[at][1] for at in ends))}
    if len(shapes) > 1 or entering[0].shape[:2] != texts.shape:
        raise InputError("its blocks do not pass on one stream, text by text and token by token")

    blocks, points = [], [entering[0]]
    for x, start, end in zip(entering, [-1, *ends], ends, strict=False):
        module, y, extras = calls[end]
        *parts, added = _added_parts(calls[start + 1 : end], x, y - x)
        blocks.append(Block(module, extras, *parts * x.equal(points[-1])))
        points += [x + added, y]
    if not all(block.attention for block in blocks):
        blocks = [Block(block.module, block.extras) for block in blocks]
        points[1::2] = points[:-1:2]
    config = model.config.get_text_config()
    cap = next(filter(None, (getattr(config, name, None) for name in CAPS)), None)
    uncapped = (logits / cap).atanh() * cap if cap else logits
    scale = _rounded(float((uncapped[0, -1] / calls[-1][1][0, -1]).nanmedian()))
    residual = torch.stack(points, 2).flatten(3)
    width, context = residual.shape[3], _context(config)
    network = Network(model, blocks, unembed, scale, cap, width, context, dtype)
    return network, OwnPass(residual, logits, {call[0] for call in calls} & inside)


def _added_parts(calls: list[tuple], x: Tensor, change: Tensor) -> tuple[Any, ...]:
    """The two parts whose outputs, each at some scale, add up to a block's `change` of `x`.
    Then the scale of the earlier, which is attention or stands in for it, and what that adds."""
    counts = Counter(module for module, *_ in calls)
    parts = [
        (module, output.reshape(change.shape))
        for module, output, _ in calls
        if counts[module] == 1 and output is not None and output.numel() == change.numel()
    ]
    # Each token counts alike, unless its state is so large that rounding hides the change.
    lengths = (change.norm(dim=-1) + 1e-2 * x.norm(dim=-1)).clamp_min(1e-12)[..., None]
    rows = torch.stack([*(output for _, output in parts), change]).div_(lengths).flatten(1)
    gram = (rows := rows.cpu().double()) @ rows.T
    pairs = torch.combinations(torch.arange(len(parts)))
    among, with_change = gram[pairs[:, :, None], pairs[:, None]], gram[pairs, -1]
    scales = (torch.linalg.pinv(among, hermitian=True) @ with_change[..., None])[..., 0]
    errors = 1 - (scales * with_change).sum(1) / gram[-1, -1]
    # One output counted twice, or beside one that adds nothing, is not two modules.
    apart = among[:, 0, 1].square() < 0.999 * among[:, 0, 0] * among[:, 1, 1]
    errors = errors.where(apart & (scales > 1e-3).all(1), torch.inf)
    if not len(pairs) or not errors.min() < TOLERANCE**2:
        return None, None, 1, 0
    # Of parts with the same output, the outermost ends last, and is sure to run in every pass.
    best = int(torch.nonzero(errors < errors.min() + 1e-12)[-1])
    (attention, output), (mlp, _) = (parts[index] for index in pairs[best])
    scale = _rounded(float(scales[best, 0]))
    return attention, mlp, scale, scale * output


def _rounded(scale: float) -> float:
    return 1.0 if abs(scale - 1) < 1e-3 else scale


def _context(config: Any) -> int:
    """The longest text. Past its original length LongRoPE rotates a token according to the length
    of the longest text in the batch."""
    rope = getattr(config, "rope_parameters", None) or getattr(config, "rope_scaling", None) or {}
    limits = [getattr(config, name, None) for name in CONTEXTS]
    if rope.get("rope_type") == "longrope":
        name = "original_max_position_embeddings"
        limits += [getattr(config, name, None), rope.get(name)]
    return min((limit for limit in limits if limit and limit > 0), default=sys.maxsize)
