"""The two ways to an answer's states: the model writes the answer, or reads one that exists."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from answerlens.engine.batches import Budget, pass_budget
from answerlens.engine.generation import ChooseByStates, generate
from answerlens.engine.loading import Model
from answerlens.engine.prefixes import every_token_states
from answerlens.engine.trees import Tokens, shared_length
from answerlens.errors import InputError
from answerlens.io.vocabulary import QUESTION_FRAME, Vocabulary
from answerlens.lens.head import Head
from answerlens.lens.readout import read_top


@dataclass(frozen=True)
class Passed:
    """A batch of answers, with their states on the model's device."""

    rows: list[int]
    tokens: list[list[int]]  # with no end token
    residual: Tensor  # [states, 2L+1, d]
    # For each answer, where in `residual` the state before each token is, then that after the last.
    # A further one is the state after the follow-up.
    places: list[np.ndarray]
    # If the model wrote them: the probability and the entropy at each token of all, [2, tokens].
    written: np.ndarray | None = None


def write_answers(
    model: Model,
    head: Head,
    prompts: Sequence[str],
    steps: int,
    batch_tokens: int,
    follow_up: Tokens = (),
) -> Iterator[Passed]:
    """Greedy answers of up to `steps` tokens. Each is made to go on with the tokens `follow_up`,
    which so cost no second pass over the question and the answer."""
    network, ends = model.network, answer_ends(model.vocabulary)
    encoded = model.vocabulary.encode(prompts)
    tail = [*follow_up, ends[0]]
    require_room(model, prompts, [len(prompt) + steps + len(follow_up) for prompt in encoded])
    choose, readings = _then_forced(model, head, len(prompts), steps, ends, tail)

    def length(tokens: list[int]) -> int:
        return len(tokens) - len(tail)

    def keep(_row: int, tokens: list[int]) -> list[int]:
        return [*range(length(tokens) + 1), *[len(tokens) - 1] * bool(follow_up)]

    for batch in generate(
        network, encoded, steps + len(tail),
        ends=ends[:1], keep=keep, choose_by_states=choose, batch_tokens=batch_tokens,
        on_device=True,
    ):  # fmt: skip
        assert batch.on_device
        answers = [tokens[: length(tokens)] for tokens in batch.tokens]
        said = np.arange(steps) < np.array(list(map(len, answers)))[:, None]
        yield Passed(
            batch.rows.tolist(),
            answers,
            batch.on_device.residual,
            [np.flatnonzero(batch.on_device.row == row) for row in batch.rows],
            readings[:, network.tensor(batch.rows)].cpu().numpy()[:, said],
        )


def _then_forced(
    model: Model, head: Head, texts: int, steps: int, ends: Tokens, tail: Tokens
) -> tuple[ChooseByStates, Tensor]:
    """Chooses greedily up to one of `ends` or for `steps`, and from there the tokens of `tail`.
    The same logits give each choice's probability and entropy, which fill [2, texts, steps]."""
    network, readings = model.network, head.gain.new_empty(2, texts, steps)
    forced, stops = network.tensor(tail), network.tensor(ends)
    said = network.tensor(np.zeros(texts, int))  # tokens of the tail

    def choose(states: Tensor, _: Tensor, rows: np.ndarray, step: int) -> Tensor:
        own, chosen = network.tensor(rows), stops[0]
        if step < steps:
            chosen, *read = read_top(head, states[:, -1].float())
            readings[:, own, step] = torch.stack(read)
        done = said[own] * (step > 0)  # a batch starts again if memory runs out
        over = (done > 0) | torch.isin(chosen, stops)
        said[own] = done + over
        return torch.where(over, forced[done.clamp_max(len(tail) - 1)], chosen)

    return choose, readings


def answer_ends(vocabulary: Vocabulary) -> list[int]:
    """The tokens that end an answer. Outside a chat, a model would go on to ask itself more."""
    if not vocabulary.ends:
        raise InputError("The model has no token that ends a text, and so cannot answer.")
    if vocabulary.chat != QUESTION_FRAME:
        return vocabulary.ends
    tokenizer = vocabulary.tokenizer
    texts = tokenizer.decode_batch([[token] for token in range(tokenizer.get_vocab_size())])
    return [*vocabulary.ends, *(token for token, text in enumerate(texts) if "\n" in text)]


def encode_answers(
    vocabulary: Vocabulary, prompts: Sequence[str], answers: Sequence[str]
) -> list[tuple[list[int], list[int]]]:
    """The tokens of each prompt, and those that the tokenizer gives its answer."""
    texts = [prompt + answer for prompt, answer in zip(prompts, answers, strict=True)]
    pairs = zip(vocabulary.encode(prompts), vocabulary.encode(texts, answers), answers, strict=True)
    return [
        (whole[:shared], whole[shared:] if answer else [])
        for prompt, whole, answer in pairs
        for shared in [shared_length(prompt, whole)]
    ]


def read_answers(
    model: Model, prompts: Sequence[str], answers: Sequence[str], batch_tokens: int
) -> Iterator[Passed]:
    """The states that the model would have had in writing these answers, from one pass."""
    encoded = encode_answers(model.vocabulary, prompts, answers)
    lengths = np.array([len(prompt) + len(answer) for prompt, answer in encoded], int)
    require_room(model, prompts, lengths.tolist())

    def work(some: slice) -> Passed:
        residual = every_token_states(model.network, [p + a for p, a in encoded[some]])
        tokens, ends = [answer for _, answer in encoded[some]], lengths[some].cumsum()
        places = [np.arange(end - len(own) - 1, end) for own, end in zip(tokens, ends, strict=True)]
        return Passed(list(range(len(encoded))[some]), tokens, residual, places)

    return Budget(pass_budget(model.network, batch_tokens)).batches(lengths, work)


def require_room(model: Model, prompts: Sequence[str], lengths: Sequence[int]) -> None:
    for prompt, length in zip(prompts, lengths, strict=True):
        if length > model.network.context:
            raise InputError(
                f"The prompt that ends in {prompt[-80:]!r} needs {length} tokens with its answer, "
                f"and the model takes {model.network.context}. Shorten it."
            )
