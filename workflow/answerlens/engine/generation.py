"""Generation that captures states as it goes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from answerlens.engine.batches import BATCH_TOKENS, Budget
from answerlens.engine.forward import run_blocks
from answerlens.engine.greedy import Choose, greedy
from answerlens.engine.network import Network
from answerlens.engine.prefixes import Stem, plant, run_tree, sort_texts, to_states
from answerlens.engine.trees import Tokens, Tree, TreeAttention
from answerlens.io.states import States

# To see which texts have ended, the host must wait for the GPU, which then waits for the host.
GPU_STEPS_BETWEEN_READS = 16


@dataclass(frozen=True)
class Generated:
    """One batch. `tokens` include the end token where there was one."""

    rows: np.ndarray
    tokens: list[list[int]]
    states: States | None


def generate(
    network: Network,
    prompts: Sequence[Tokens],
    steps: int,
    *,
    ends: Sequence[int] = (),
    keep: Callable[[int, list[int]], Sequence[int]] | None = None,
    choose: Choose | None = None,
    batch_tokens: int = BATCH_TOKENS,
) -> Iterator[Generated]:
    """Continues each prompt by `steps` tokens, or up to one of `ends`.

    `keep` is given a prompt's index and its new tokens, and names the steps whose states to return.
    """
    order, new = sort_texts(prompts)
    stem, chooser = Stem(), choose or greedy(network, len(prompts) * steps)

    def work(batch: slice) -> Generated:
        nonlocal stem
        rows = order[batch]
        texts = [prompts[row] for row in rows]
        tree = plant(texts, stem)
        cache = _Cache(network, tree, steps)
        records: list[Tensor] = []  # for each step, the states of the texts that reached it

        def record(count: int) -> Tensor | None:
            if keep:
                records.append(network.empty(count, network.points, network.width))
            return records[-1] if keep else None

        x, grown = run_tree(
            network, texts, tree, stem, read=tree.ends, record=record(len(rows)), keep=cache.fill
        )
        tokens, ran = _decode(x, rows, cache, steps, ends, chooser, record)
        states = None
        if keep:
            kept = [keep(int(row), new) for row, new in zip(rows, tokens, strict=True)]
            states = _kept_states(network, records, rows, ran, kept)
        stem = grown
        return Generated(rows, tokens, states)

    # A step's states take about as much room as its keys and values.
    return Budget(batch_tokens).batches(new + steps * (2 if keep else 1), work)


class _Cache:
    """The keys and values of a growing tree, allocated once. A step adds a node to each text that
    is still running."""

    def __init__(self, network: Network, tree: Tree, steps: int) -> None:
        self.network, self.tree = network, tree
        nodes = tree.known + len(tree.text) + (steps - 1) * len(tree.paths)
        shape = (nodes, network.key_heads, network.head_size)
        self.data = [(network.empty(*shape), network.empty(*shape)) for _ in network.blocks]

    def fill(self, index: int, k: Tensor, v: Tensor) -> None:
        keys, values = self.data[index]
        keys[: len(k)], values[: len(v)] = k, v

    def step(self, texts: np.ndarray, tokens: Tensor, record: Tensor | None) -> Tensor:
        """Adds `tokens` to some of the last step's texts, and returns their last point."""
        network = self.network
        tree = self.tree = self.tree.extended(texts)
        attention = TreeAttention(network, tree, None)

        def attend(index: int, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
            keys, values = (part[: tree.known + len(k)] for part in self.data[index])
            keys[tree.known :], values[tree.known :] = k, v
            return attention(index, q[None], keys[None], values[None])

        positions = network.tensor(tree.position)
        x = network.embed(tokens, positions)
        return run_blocks(network, x, positions, attend, record=record)


def _decode(
    x: Tensor,
    rows: np.ndarray,
    cache: _Cache,
    steps: int,
    ends: Sequence[int],
    choose: Choose,
    record: Callable[[int], Tensor | None],
) -> tuple[list[list[int]], np.ndarray]:
    """Each text's tokens, and how many steps it ran, which on a GPU may go past its end."""
    network = cache.network
    stride = 1 if network.device.type == "cpu" else GPU_STEPS_BETWEEN_READS
    tokens, running = np.full((steps, len(x)), -1), np.arange(len(x))
    unread: list[tuple[Tensor, Tensor]] = []
    for step in range(steps):
        output = network.final_norm(x)
        chosen, going = choose(output, rows[running], step), np.arange(len(running))
        unread.append((chosen, output.abs().amax()))
        if len(unread) == stride or step == steps - 1:
            choices, peaks = map(torch.stack, zip(*unread, strict=True))
            network.require_finite(peaks)
            read, unread = choices.cpu().numpy(), []
            tokens[step + 1 - len(read) : step + 1, running] = read
            going = np.flatnonzero(~np.isin(read, ends).any(0))
            if step == steps - 1 or not len(going):
                break
            running, chosen = running[going], chosen[network.tensor(going)]
        x = cache.step(going, chosen, record(len(going)))
    ran, is_end = (tokens >= 0).sum(0), np.isin(tokens, ends)
    tokens[is_end.cumsum(0) > is_end] = -1  # those after the first end
    return [text[text >= 0].tolist() for text in tokens.T], ran


def _kept_states(
    network: Network,
    records: list[Tensor],
    rows: np.ndarray,
    ran: np.ndarray,
    kept: list[Sequence[int]],
) -> States:
    """Step by step, and in each step text by text."""
    pairs = sorted((step, text) for text, steps in enumerate(kept) for step in steps)
    step, text = np.array(pairs, dtype=int).reshape(-1, 2).T
    residual = network.empty(len(text), network.points, network.width)
    parts = residual.split(np.bincount(step, minlength=len(records)).tolist())
    for at, (record, part) in enumerate(zip(records, parts, strict=True)):
        slots = (ran > at).cumsum() - 1
        torch.index_select(record, 0, network.tensor(slots[text[step == at]]), out=part)
    return to_states(network, residual, rows[text], step)
