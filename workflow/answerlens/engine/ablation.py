"""The effect of zeroing one module's output, for every layer and position of a text.

An ablation changes no earlier layer and no earlier position. So each cell is a branch that leaves
the clean pass at its position and joins the stream after its block. The branches have the same
shape at every layer, and those of several texts and layers run together.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from answerlens.engine.batches import BATCH_TOKENS, Budget, pass_budget
from answerlens.engine.forward import run_blocks
from answerlens.engine.network import Network
from answerlens.engine.prefixes import KeysAndValues, Stem, run_tree
from answerlens.engine.trees import Tokens, Tree, TreeAttention

MODULES = ("attention", "mlp")
LOGIT_ROWS = 256  # bounds the memory that logits take


def ablation_grids(
    network: Network,
    texts: Sequence[Tokens],
    targets: Sequence[Tokens],
    batch_tokens: int = BATCH_TOKENS,
) -> Iterator[np.ndarray]:
    """For each text in turn, its targets' clean probability as the next token minus their ablated
    one: [targets, modules, layers, positions]."""
    cells = [(text, at) for text, tokens in enumerate(texts) for at in range(len(tokens))]
    costs = np.array([len(MODULES) * (len(texts[text]) - at) for text, at in cells])
    most = max(map(len, targets), default=0)
    wanted = np.array([np.resize(tokens, most) for tokens in targets])

    budget = pass_budget(network, batch_tokens)
    # Where the texts do not fill a batch, layers do.
    together = int(np.clip(budget // max(1, int(costs.sum())), 1, len(network.blocks)))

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
    clean = Tree.grow([0] * len(texts), [len(tokens) for tokens in texts], known=0)
    stream = network.empty(len(clean.text), network.points, network.width)
    cache: KeysAndValues = []
    run_tree(
        network, texts, clean, Stem(), read=None, record=stream,
        keep=lambda _, k, v: cache.append((k, v)),
    )  # fmt: skip

    # Two branches for each place, side by side: attention's, then the MLP's.
    owner = text.repeat(2)
    stems = [clean.paths[t, :p] for t, p in zip(owner, at.repeat(2), strict=True)]
    tree = Tree.grow(stems, clean.lengths[owner].tolist(), known=len(clean.text))
    attention = TreeAttention(network, tree, tree.ends)
    copied = network.tensor(clean.paths[owner[tree.text], tree.position])
    ablated = network.tensor(clean.paths[text, at])
    roots = network.tensor(tree.paths[np.arange(len(owner)), at.repeat(2)] - tree.known)
    positions, ends = network.tensor(tree.position), network.tensor(tree.ends)

    def attend(index: int, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        copies = len(k) // len(positions)
        q, k, v = (part.unflatten(0, (copies, -1)) for part in (q, k, v))
        clean_k, clean_v = (part.expand(copies, -1, -1, -1) for part in cache[index])
        return attention(index, q, torch.cat([clean_k, k], 1), torch.cat([clean_v, v], 1))

    def branches(index: int) -> Tensor:
        """As they leave the block in which they were ablated."""
        block, before = network.blocks[index], stream[ablated, 2 * index]
        x = stream[copied, 2 * index + 2]
        x[roots[0::2]] = before + block.mlp(before)
        x[roots[1::2]] = stream[ablated, 2 * index + 1]
        return x

    def advance(x: Tensor, blocks: slice, to_end: bool) -> Tensor:
        starts = torch.arange(0, len(x), len(positions), device=network.device)
        read = (starts[:, None] + ends).flatten() if to_end else None
        return run_blocks(
            network, x, positions.repeat(len(starts)), attend, read=read, blocks=blocks
        )

    def probabilities(x: Tensor) -> Tensor:
        return network.logits(network.final_norm(x)).softmax(-1, dtype=torch.float32)

    last = len(network.blocks) - 1
    finals = []
    for first in range(0, last, together):
        x, stop = branches(first), min(first + together, last)
        for index in range(first + 1, stop):
            x = torch.cat([advance(x, slice(index, index + 1), to_end=False), branches(index)])
        finals.append(advance(x, slice(stop, None), to_end=True))
    final = torch.cat([*finals, branches(last)[ends]])
    tokens = wanted.repeat_interleave(2, 0).repeat(last + 1, 1)
    parts = zip(final.split(LOGIT_ROWS), tokens.split(LOGIT_ROWS), strict=True)
    after = torch.cat([probabilities(x).gather(1, some) for x, some in parts])
    untouched = probabilities(stream[network.tensor(clean.ends), -1])
    baseline = untouched[network.tensor(text)[:, None], wanted]
    grid = after.unflatten(0, (last + 1, -1, 2)).permute(1, 3, 2, 0)
    return network.require_finite((baseline[:, :, None, None] - grid).cpu()).numpy()
