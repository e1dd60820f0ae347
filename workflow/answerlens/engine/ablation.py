"""The effect of zeroing one module's output, for every layer and position of a text.

An ablation changes no earlier layer and no earlier position. So each cell is a branch that leaves
the clean pass at its position and joins the stream after its block. The branches have the same
shape at every layer, and those of several texts and layers run together.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from answerlens.engine.attention import Slot, TreeAttention
from answerlens.engine.batches import BATCH_TOKENS, Budget, pass_budget
from answerlens.engine.forward import run
from answerlens.engine.network import Network, first_tensor
from answerlens.engine.prefixes import Cache, Stem, tree_of
from answerlens.engine.trees import Tokens, Tree

MODULES = ("attention", "mlp")
LOGIT_ROWS = 256  # bounds the memory that logits take


def ablation_grids(
    network: Network,
    texts: Sequence[Tokens],
    targets: Sequence[Tokens],
    batch_tokens: int = BATCH_TOKENS,
) -> Iterator[np.ndarray]:
    """For each text in turn, its targets' clean probability as the next token minus their ablated
    one: [targets, modules, layers, positions]. The network must have modules."""
    cells = [(text, at) for text, tokens in enumerate(texts) for at in range(len(tokens))]
    shared = network.batching == "shared"
    costs = np.array([len(MODULES) * (len(texts[text]) - at * shared) for text, at in cells])
    most = max(map(len, targets), default=0)
    wanted = np.array([np.resize(tokens, most) for tokens in targets])

    budget = pass_budget(network, batch_tokens)
    # Where the texts do not fill a batch, layers do.
    together = int(
        np.clip(budget // max(1, int(costs.sum())), 1, len(network.blocks) * shared or 1)
    )

    def work(batch: slice) -> list[tuple[tuple[int, int], np.ndarray]]:
        text, at = np.array(cells[batch]).T
        involved, tokens = texts[text[0] : text[-1] + 1], network.tensor(wanted[text])
        effects = _ablate(network, involved, text - text[0], at, tokens, together)
        return list(zip(cells[batch], effects, strict=True))

    columns = []
    for results in Budget(budget).batches(costs * together, work):
        for (text, at), effect in results:
            columns.append(effect)
            if at == len(texts[text]) - 1:
                yield np.stack(columns, axis=-1)[: len(targets[text])]
                columns = []


def _ablate(
    network: Network,
    texts: Sequence[Tokens],
    text: np.ndarray,
    at: np.ndarray,
    wanted: Tensor,
    together: int,
) -> np.ndarray:
    """Effects [places, targets, modules, layers] at the places given by `text` and `at`.
    The branches of `together` layers run at once."""
    clean, layers = tree_of(network, texts, Stem()), len(network.blocks)
    stream, without_attention, cache, output = _clean_pass(network, texts, clean)

    # Two branches for each place, side by side: attention's, then the MLP's.
    owner, start = text.repeat(2), at.repeat(2)
    stems = [clean.paths[t, :p] for t, p in zip(owner, start, strict=True)]
    lengths, shared = clean.lengths[owner].tolist(), network.batching == "shared"
    tree = Tree.grow(stems, lengths, len(clean.text)) if shared else Tree.padded(lengths)
    tokens = network.tensor(tree.tokens([texts[t] for t in owner]))
    copied = network.tensor(clean.paths[owner[tree.text], tree.position])
    ablated = network.tensor(clean.paths[text, at])
    roots = network.tensor(tree.paths[np.arange(len(owner)), start] - tree.known).view(-1, 2).T

    def keys(slot: Slot, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """Each copy of the tree has heads of its own."""
        old_k, old_v = (old.repeat(1, k.shape[1] // old.shape[1], 1) for old in cache[slot])
        return torch.cat([old_k, k]), torch.cat([old_v, v])

    def around(first: int, index: int, x: Tensor, block: Callable[[Tensor], Tensor]) -> Tensor:
        if not first <= index < first + together:
            return x if index < first else block(x)
        joining = stream[:, 2 * index + 2].index_select(0, copied)
        joining[roots[0]] = without_attention[index][ablated]
        joining[roots[1]] = stream[ablated, 2 * index + 1]
        return joining.view_as(x) if index == first else torch.cat([block(x), joining[None]])

    def probabilities(x: Tensor) -> Tensor:
        return network.logits(x).softmax(-1, dtype=torch.float32)

    attention = TreeAttention(network, tree, tree.ends, keys)
    passes = (partial(around, first) for first in range(0, layers, together))
    final = torch.cat([run(network, tree, tokens, attention, around=each) for each in passes])
    targets = wanted.repeat_interleave(2, 0).repeat(layers, 1)
    parts = zip(final.split(LOGIT_ROWS), targets.split(LOGIT_ROWS), strict=True)
    after = torch.cat([probabilities(x).gather(1, some) for x, some in parts])
    untouched = probabilities(output[network.tensor(clean.ends)])
    baseline = untouched[network.tensor(text)[:, None], wanted]
    grid = after.unflatten(0, (layers, -1, 2)).permute(1, 3, 2, 0)
    return network.require_finite((baseline[:, :, None, None] - grid).cpu()).numpy()


def _clean_pass(
    network: Network, texts: Sequence[Tokens], tree: Tree
) -> tuple[Tensor, list[Tensor], Cache, Tensor]:
    """For every node: its stream, what each block makes of it with no attention, its keys and
    values, and the final norm's output."""
    stream, without_attention, cache = network.new_record(len(tree.text)), [], Cache()

    def keys(slot: Slot, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        return cache.setdefault(slot, (k, v))

    def zero(_: object, __: object, output: object) -> None:
        first_tensor(output).zero_()

    def twice(index: int, x: Tensor, block: Callable[[Tensor], Tensor]) -> Tensor:
        module = network.blocks[index].attention
        assert module
        with module.register_forward_hook(zero):
            without_attention.append(block(x.clone()).flatten(0, 1))
        return block(x)

    tokens, attention = network.tensor(tree.tokens(texts)), TreeAttention(network, tree, None, keys)
    return stream, without_attention, cache, run(network, tree, tokens, attention, stream, twice)
