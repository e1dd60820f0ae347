"""Generation that captures states as it goes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers import GenerationConfig

from answerlens.engine.attention import Slot, TreeAttention
from answerlens.engine.batches import BATCH_TOKENS, Budget
from answerlens.engine.forward import Pass, run, running
from answerlens.engine.greedy import Choose, greedy
from answerlens.engine.network import Network
from answerlens.engine.prefixes import Cache, Stem, in_batches, run_to_ends, to_states, tree_of
from answerlens.engine.trees import Tokens
from answerlens.io.states import States

# To see which texts have ended, the host must wait for the GPU, which then waits for the host.
GPU_STEPS_BETWEEN_READS = 16

NewRecord = Callable[[int], Tensor | None]  # room for the states of a step's texts, if any are read
# As `Choose`, but it is first given the step's residual stream [texts, 2L+1, d].
ChooseByStates = Callable[[Tensor, Tensor, np.ndarray, int], Tensor]


class Kept(NamedTuple):
    """States as they lie on the model's device, in its precision."""

    residual: Tensor
    row: np.ndarray
    step: np.ndarray


@dataclass(frozen=True)
class Generated:
    """One batch. `tokens` include the end token where there was one."""

    rows: np.ndarray
    tokens: list[list[int]]
    states: States | None
    on_device: Kept | None = None


def generate(
    network: Network,
    prompts: Sequence[Tokens],
    steps: int,
    *,
    ends: Sequence[int] = (),
    keep: Callable[[int, list[int]], Sequence[int]] | None = None,
    choose: Choose | None = None,
    choose_by_states: ChooseByStates | None = None,
    batch_tokens: int = BATCH_TOKENS,
    on_device: bool = False,
) -> Iterator[Generated]:
    """Continues each prompt by `steps` tokens, or up to one of `ends`.

    `keep` is given a prompt's index and its new tokens, and names the steps whose states to return.
    With `on_device` they come under that name, and are not copied to the host.
    Tokens are chosen by `choose_by_states`, or else by `choose`, or else greedily.
    """
    if not (choose or choose_by_states):
        choose = greedy(network, len(prompts) * steps)
    stem = Stem()

    def work(rows: np.ndarray) -> Generated:
        nonlocal stem
        records: list[Tensor] = []  # for each step, the states of the texts that reached it

        def record(count: int) -> Tensor | None:
            if not keep:
                records.clear()
            if keep or choose_by_states:
                records.append(network.new_record(count))
            return records[-1] if records else None

        def pick(output: Tensor, texts: np.ndarray, step: int) -> Tensor:
            if choose_by_states:
                return choose_by_states(records[-1], output, rows[texts], step)
            assert choose
            return choose(output, rows[texts], step)

        given, grown = (network, [prompts[row] for row in rows], steps, ends, pick, record), stem
        if network.batching == "shared":
            made, grown = _grow_tree(*given, stem)
        else:
            made = _with_own_cache(*given)
        ran, is_end = (made >= 0).sum(0), np.isin(made, ends)
        made[is_end.cumsum(0) > is_end] = -1  # a text may have run past its end
        tokens, kept = [text[text >= 0].tolist() for text in made.T], None
        if keep:
            wanted = [keep(int(row), new) for row, new in zip(rows, tokens, strict=True)]
            kept = _kept_states(network, records, rows, ran, wanted)
        states = to_states(network, *kept, None) if kept and not on_device else None
        stem = grown
        return Generated(rows, tokens, states, kept if on_device else None)

    # A step's states take about as much room as its keys and values.
    return in_batches(network, prompts, steps * (2 if keep else 1), Budget(batch_tokens), work)


def _grow_tree(
    network: Network,
    texts: Sequence[Tokens],
    steps: int,
    ends: Sequence[int],
    choose: Choose,
    record: NewRecord,
    stem: Stem,
) -> tuple[np.ndarray, Stem]:
    """Tokens [steps, texts], -1 where a text no longer ran, and the next stem. A step adds a node
    to each text that is still running."""
    tree, cache = tree_of(network, texts, stem), Cache()
    room = tree.known + len(tree.text) + (steps - 1) * len(texts)

    def allocate(slot: Slot, k: Tensor, v: Tensor) -> None:
        keys, values = cache[slot] = (
            k.new_empty(room, *k.shape[1:]),
            v.new_empty(room, *v.shape[1:]),
        )
        keys[: len(k)], values[: len(v)] = k, v

    def append(slot: Slot, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        keys, values = (part[: tree.known + len(k)] for part in cache[slot])
        keys[tree.known :], values[tree.known :] = k, v
        return keys, values

    output, stem = run_to_ends(network, texts, tree, stem, record(len(texts)), allocate)
    stride = 1 if network.device.type == "cpu" else GPU_STEPS_BETWEEN_READS
    tokens, alive = np.full((steps, len(texts)), -1), np.arange(len(texts))
    unread: list[tuple[Tensor, Tensor]] = []
    for step in range(steps):
        chosen, going = choose(output, alive, step), np.arange(len(alive))
        unread.append((chosen, output.abs().amax()))
        if len(unread) == stride or step == steps - 1:
            read, unread = _read(network, unread), []
            tokens[step + 1 - len(read) : step + 1, alive] = read
            going = np.flatnonzero(~np.isin(read, ends).any(0))
            if step == steps - 1 or not len(going):
                break
            alive, chosen = alive[going], chosen[network.tensor(going)]
        tree = tree.extended(going)
        attention = TreeAttention(network, tree, None, append)
        output = run(network, tree, chosen, attention, record(len(going)))
    return tokens, stem


def _with_own_cache(
    network: Network,
    texts: Sequence[Tokens],
    steps: int,
    ends: Sequence[int],
    choose: Choose,
    record: NewRecord,
) -> np.ndarray:
    """Tokens [steps, texts], by transformers' `generate`, which knows each family's cache."""
    longest = max(map(len, texts))
    made: list[tuple[Tensor, Tensor]] = []
    padded = network.tensor([[*[-1] * (longest - len(text)), *text] for text in texts])

    def last_tokens(x: Tensor) -> Tensor:
        return x[:, -1].flatten(1).to(network.device)

    def dictate(output: Tensor) -> Tensor:
        """Logits from which `generate` can take only our choice."""
        made.append((choose(output, np.arange(len(texts)), len(made)), output.abs().amax()))
        current.record = record(len(texts)) if len(made) < steps else None
        logits = output.new_zeros(len(texts), len(network.unembed.weight))
        return logits.scatter_(1, made[-1][0][:, None], 1)[:, None]

    current = Pass(network, last_tokens, dictate)
    current.record, stop = record(len(texts)), {"eos_token_id": list(ends)} if ends else {}
    network.model.generation_config = GenerationConfig(max_new_tokens=steps, pad_token_id=0, **stop)
    with running(current):
        network.model.generate(padded.clamp_min(0), attention_mask=(padded >= 0).long())
    return _read(network, made)


def _read(network: Network, steps: list[tuple[Tensor, Tensor]]) -> np.ndarray:
    """Brings some steps' tokens to the host, unless their outputs' largest values overflowed."""
    tokens, peaks = map(torch.stack, zip(*steps, strict=True))
    network.require_finite(peaks)
    return tokens.cpu().numpy()


def _kept_states(
    network: Network,
    records: list[Tensor],
    rows: np.ndarray,
    ran: np.ndarray,
    kept: list[Sequence[int]],
) -> Kept:
    """Step by step, and in each step text by text."""
    pairs = sorted((step, text) for text, steps in enumerate(kept) for step in steps)
    step, text = np.array(pairs, dtype=int).reshape(-1, 2).T
    residual = network.new_record(len(text))
    parts = residual.split(np.bincount(step, minlength=len(records)).tolist())
    for at, (record, part) in enumerate(zip(records, parts, strict=True)):
        slots = (ran > at).cumsum() - 1
        torch.index_select(record, 0, network.tensor(slots[text[step == at]]), out=part)
    return Kept(residual, rows[text], step)
