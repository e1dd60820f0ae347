"""Faster ways for the parts that most families copy from Llama. A part is known by its code or by
what it computes, and not by its name."""

import inspect
from collections.abc import Callable, Iterable
from functools import cache, partial
from types import FunctionType, MethodType
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import rms_norm
from transformers.models.llama.modeling_llama import LlamaMLP, LlamaRMSNorm

from answerlens.engine.products import packed, product
from answerlens.machine.heap import release_freed_memory

ROTATION = "apply_rotary_pos_emb"


def shorten_passes(model: Any) -> None:
    """Norms and rotations then go over their inputs fewer times."""
    head: Any = model.get_output_embeddings()  # it is never packed, as lenses read its rows
    if type(head) is nn.Linear:
        vars(head)["forward"] = partial(product, weight=head.weight, bias=head.bias)
    for layer in model.modules():
        kind: Any = type(layer)
        if _has_code_of(layer, LlamaRMSNorm):
            layer.forward = partial(_rms_norm, layer)
        elif forward := _rotating_in_place(kind):
            layer.forward = MethodType(forward, layer)


def pack_weights(layers: Iterable[Any]) -> None:
    """On a CPU. After it, only their own forward passes can read the layers' weights."""
    for layer in layers:
        transposed = type(layer).__name__ == "Conv1D"  # GPT-2's
        # A subclass of Linear, such as a quantized layer, has its own way to multiply.
        if (type(layer) is nn.Linear or transposed) and layer.weight.is_cpu:
            weight = packed(layer.weight.T if transposed else layer.weight)
            layer.weight = nn.Parameter(weight, requires_grad=False)
            layer.forward = partial(product, weight=layer.weight, bias=layer.bias)
            release_freed_memory()  # the loader's threads hold it, so it would not be reused
        elif _has_code_of(layer, LlamaMLP) and "SiLU" in type(layer.act_fn).__name__:
            layer.forward = partial(_gated, layer)


def _has_code_of(layer: nn.Module, kind: type[nn.Module]) -> bool:
    ours, theirs = (getattr(each.forward, "__code__", None) for each in (type(layer), kind))
    parts = ("co_code", "co_names", "co_consts")
    same = all(getattr(ours, part, None) == getattr(theirs, part) for part in parts)
    return same and "forward" not in vars(layer)


def _gated(mlp: Any, x: Tensor) -> Tensor:
    gate = mlp.gate_proj
    if type(gate) is nn.Linear and gate.weight.is_mkldnn:
        opened = torch.ops.mkldnn._linear_pointwise.default(
            x, gate.weight, gate.bias, "swish", [], ""
        )
    else:
        opened = mlp.act_fn(gate(x))
    return mlp.down_proj(opened.mul_(mlp.up_proj(x)))


def _rms_norm(norm: Any, x: Tensor) -> Tensor:
    gain, epsilon = norm.weight, norm.variance_epsilon
    if not x.is_cpu or x.dtype != torch.float32:
        return rms_norm(x, gain.shape, gain.to(x.dtype), epsilon)
    length = torch.linalg.vector_norm(x, dim=-1, keepdim=True)
    return (x * length.square_().div_(x.shape[-1]).add_(epsilon).rsqrt_()).mul_(gain)


@cache
def _rotating_in_place(kind: Any) -> Callable | None:
    """A copy of an attention class's forward pass that calls `_rotate`, if that is equal to the
    rotation that it calls. The class itself, which a user's own models share, stays as it is."""
    forward = inspect.unwrap(kind.forward)
    if ROTATION not in getattr(getattr(forward, "__code__", None), "co_names", ()):
        return None
    own, (q, k, cos, sin) = (
        forward.__globals__.get(ROTATION),
        torch.arange(96.0).sin().view(4, 1, 3, 8),
    )
    try:
        theirs = torch.stack(own(q[None], k[None], cos, sin))
    except RuntimeError, TypeError:
        return None
    if not torch.allclose(theirs, torch.stack(_rotate(q[None], k[None], cos, sin)), atol=1e-6):
        return None

    def rotate(*given: Any, **named: Any) -> Any:
        return own(*given, **named) if named or len(given) != 4 else _rotate(*given)

    names = forward.__globals__ | {ROTATION: rotate}
    copy = FunctionType(forward.__code__, names, None, forward.__defaults__, forward.__closure__)
    copy.__kwdefaults__ = forward.__kwdefaults__
    return copy


def _rotate(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    """The rotary embedding, in place. It may cover only a head's start."""
    (cos1, cos2), (sin1, sin2) = (part[:, None].chunk(2, -1) for part in (cos, sin))
    half = cos1.shape[-1]
    for heads in (q, k):
        first, second = heads[..., :half], heads[..., half : 2 * half]
        turned = first * sin2
        first.mul_(cos1).addcmul_(second, sin1, value=-1)
        torch.addcmul(turned, second, cos2, out=second)
    return q, k
