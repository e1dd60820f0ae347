"""Proof that the engine sees in a model what it claims to, by the fastest way that does.

In half precision, rounding moves some models' states further than a missed norm or scale does. So
the proof computes in float32 whatever the model's precision, and has one limit.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import sdpa_kernel

from answerlens.engine.attention import TreeAttention
from answerlens.engine.batches import is_out_of_memory
from answerlens.engine.discovery import TOLERANCE, OwnPass, discover
from answerlens.engine.forward import KERNELS, TREE_ATTENTION, add_hooks, run
from answerlens.engine.generation import generate
from answerlens.engine.network import Batching, Network
from answerlens.engine.placement import largest_list
from answerlens.engine.prefixes import Stem, every_token_states, tree_of
from answerlens.engine.shortcuts import pack_weights, shorten_passes
from answerlens.engine.trees import Tokens
from answerlens.errors import InputError
from answerlens.io.progress import log

TEXT = "The capital city of France is Paris, and that of Peru is"
WAYS: list[tuple[Batching, str]] = [
    ("shared", TREE_ATTENTION),
    ("padded", "sdpa"),
    ("padded", "eager"),
    ("by length", "sdpa"),
    ("by length", "eager"),
]


@torch.no_grad()
@sdpa_kernel(KERNELS)
def proven_network(model: Any, tokens: Tokens) -> Network:
    """`model` must have eager attention, and from here on runs only through the engine."""
    middle, dtype = len(tokens) // 2, model.dtype
    texts = [[*tokens], [*tokens[:middle], *tokens[: middle - 1 : -1]]]  # the same first half
    try:
        with computing_in_float32(model):
            network, own = discover(model, torch.tensor(texts, device=model.device), torch.float32)
            if not relative_error(*own.residual[:, :middle]) <= TOLERANCE:
                raise InputError("a token's state depends on the tokens after it")
            shorten_passes(model)
            add_hooks(network)
            network = replace(_fastest_way(network, texts, own), dtype=dtype)
    except Exception as error:
        if is_out_of_memory(error):
            raise
        raise InputError(f"It is refused: {_reason(error)}.") from error
    pack_weights(own.called)
    rounding = relative_error(every_token_states(network, texts[:1]), own.residual[0])
    if dtype != torch.float32:
        log.info(
            "On a test text, %s moves a state by up to %.1f%%.", network.precision, 100 * rounding
        )
    if network.batching != "shared":
        log.info("This model cannot share prefixes, so each text is computed in full.")
    if not network.has_modules:
        log.info("Its blocks have no separate attention and MLP outputs: results are by layer.")
    return network


def _reason(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    return f"its forward pass fails ({type(error).__name__}: {' '.join(str(error).split())[:200]})"


def _fastest_way(network: Network, texts: list[list[int]], own: OwnPass) -> Network:
    model = network.model
    # Llama 4 scales a query by its place in the batch, but only beyond any text of a proof.
    counts_places = getattr(model.config.get_text_config(), "attn_temperature_tuning", False)
    for batching, kernel in WAYS[3 * counts_places :]:
        if kernel == "sdpa" and not model._supports_sdpa:
            continue
        model.config._attn_implementation, trial = kernel, replace(network, batching=batching)
        try:
            _prove_states(trial, texts, own)
            if batching != "shared":
                _prove_generation(trial, texts, own)
            return trial
        except Exception as error:
            if is_out_of_memory(error) or (batching, kernel) == WAYS[-1]:
                raise
            log.debug("Not %s with %s attention: %s", batching, kernel, _reason(error))
    raise AssertionError


def _prove_states(network: Network, texts: list[list[int]], own: OwnPass) -> None:
    """On a tree with a branch and a shorter text. As ablation does, it also enters a block with no
    other before it, and in a shared tree with several copies."""
    texts = [texts[0], texts[1][:-1]]
    tree = tree_of(network, texts, Stem())
    nodes = np.concatenate([tree.paths[0], tree.paths[1, : len(texts[1])]])
    record, tokens = network.new_record(len(nodes)), network.tensor(tree.tokens(texts))
    attention, entering = TreeAttention(network, tree, nodes), {}

    def keep(index: int, x: Tensor, block: Callable[[Tensor], Tensor]) -> Tensor:
        entering[index] = x.clone()
        return block(x)

    def only_last(index: int, x: Tensor, block: Callable[[Tensor], Tensor]) -> Tensor:
        copies = 1 + (network.batching == "shared")
        return block(entering[index].repeat(copies, 1, 1)) if index == max(entering) else x

    output = run(network, tree, tokens, attention, record, keep)
    _require_equal("states", record, own.residual.flatten(0, 1)[:-1])
    ends = [len(texts[0]) - 1, len(nodes) - 1]
    _require_equal("logits", network.logits(output[ends]), own.logits.flatten(0, 1)[ends])
    attention = TreeAttention(network, tree, tree.ends)
    again = run(network, tree, tokens, attention, around=only_last if network.has_modules else None)
    _require_equal("states", again[-2:], output[ends])


def _prove_generation(network: Network, texts: list[list[int]], own: OwnPass) -> None:
    """Two steps with the model's own cache, from prompts of unequal lengths."""
    source, lengths = np.array([0, 1, 0]), len(texts[0]) - np.arange(2, 5)  # two share a batch

    def follow(_: Tensor, rows: np.ndarray, step: int) -> Tensor:
        return network.tensor([texts[source[row]][lengths[row] + step] for row in rows])

    prompts = [texts[text][:length] for text, length in zip(source, lengths, strict=True)]
    for batch in generate(network, prompts, 2, keep=lambda *_: [0, 1], choose=follow):
        kept = batch.states
        assert kept
        theirs = own.residual[source[kept.row], lengths[kept.row] + kept.step - 1]
        _require_equal("states in generation", network.tensor(kept.residual), theirs)


def _require_equal(what: str, ours: Tensor, theirs: Tensor) -> None:
    if not (error := relative_error(ours, theirs)) <= TOLERANCE:
        raise InputError(
            f"its {what} are not those of its own forward pass (relative error {error:.2g} in "
            "float32)"
        )


def relative_error(ours: Tensor, theirs: Tensor) -> float:
    """The largest, over all vectors along the last axis."""
    return float(((ours - theirs).norm(dim=-1) / theirs.norm(dim=-1).clamp_min(1e-12)).max())


@contextmanager
def computing_in_float32(model: nn.Module, blocks: bool = True) -> Iterator[None]:
    """A block's weights are widened only while it runs, and an embedding's never, so there is no
    copy of them all. Buffers count as weights, as they hold a quantized layer's scales."""
    listed, stored = largest_list(model), {}

    def widen(layers: Iterable[nn.Module]) -> None:
        for weight in chain(*(chain(m.parameters(False), m.buffers(False)) for m in layers)):
            if weight.dtype in (torch.float16, torch.bfloat16):
                stored[weight], weight.data = weight.data, weight.data.float()

    def restore(down_to: int, *_: object) -> None:
        while len(stored) > down_to:
            weight, narrow = stored.popitem()
            weight.data = narrow

    def widen_output(_: nn.Module, __: object, output: object) -> object:
        return output.float() if isinstance(output, Tensor) else output

    outside = set(model.modules()) - set(listed.modules())
    embeddings = {layer for layer in outside if isinstance(layer, nn.Embedding)}
    with ExitStack() as undo:
        undo.callback(restore, 0)
        widen(outside - embeddings)
        for layer in embeddings:
            undo.enter_context(layer.register_forward_hook(widen_output))
        for block in listed if blocks else ():
            undo.enter_context(block.register_forward_pre_hook(lambda m, _: widen(m.modules())))
            after = partial(restore, len(stored))
            undo.enter_context(block.register_forward_hook(after, always_call=True))
        yield
