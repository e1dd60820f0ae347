"""From an answer's states to the few vectors and numbers that are kept of each claim."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from answerlens.grading.languages import Language
from answerlens.io.vocabulary import Vocabulary
from answerlens.lens.head import Head
from answerlens.lens.readout import read_tokens
from answerlens.qa.data.spans import Characters, Claim
from answerlens.qa.measure.passes import Passed
from answerlens.qa.measure.stored import DEPTHS, VIEWS, Located, probed_layers

POINTS_AT_ONCE = 1024
LEAST_PROBABILITY = 1e-30


def locate(vocabulary: Vocabulary, tokens: Sequence[int], claims: Sequence[Claim]) -> list[Located]:
    """The claims' characters count from the answer's first that is no white space."""
    texts = [vocabulary.continuation(tokens[:step]).lstrip() for step in range(len(tokens) + 1)]
    # Part of a character decodes to a mark, and belongs to the character that it begins.
    starts = np.array([len(text.rstrip("\ufffd")) for text in texts[:-1]])
    ends = np.array([len(text) for text in texts[1:]])

    def steps(*parts: Characters) -> np.ndarray:
        inside = np.any([(starts < end) & (ends > start) for start, end in parts], axis=0)
        return np.flatnonzero(inside) if inside.any() else np.arange(len(tokens))

    return [Located(steps(c.text), steps(c.span), steps(*c.new_words or [c.span])) for c in claims]


def token_readings(head: Head, passed: Passed) -> list[dict[str, np.ndarray]]:
    """For each answer, each token's `log_prob`, and the `entropy` and `log_top` of its step."""
    counts = [len(tokens) for tokens in passed.tokens]
    if passed.written is None:
        places = np.concatenate([own[:n] for own, n in zip(passed.places, counts, strict=True)])
        tokens = np.array([token for own in passed.tokens for token in own], int)
        read = _read(head, passed.residual[:, -1:], places, tokens, POINTS_AT_ONCE)
        prob, entropy, top = (read[name][:, 0] for name in ("prob", "entropy", "top_prob"))
    else:
        prob, entropy, top = passed.written[[0, 1, 0]]
    columns = {
        "log_prob": np.log(prob.clip(LEAST_PROBABILITY)),
        "entropy": entropy,
        "log_top": np.log(top),
    }
    parts = (np.split(values, np.cumsum(counts)[:-1]) for values in columns.values())
    return [dict(zip(columns, own, strict=True)) for own in zip(*parts, strict=True)]


def follow_up_odds(head: Head, passed: Passed, first: int, second: int) -> np.ndarray:
    """The log-odds of one token against another after each answer's follow-up."""
    last = _on_device(head, np.array([places[-1] for places in passed.places]))
    logits = head.logits(passed.residual[last, -1].float())
    return (logits[:, first] - logits[:, second]).cpu().numpy()


def pooled_states(
    head: Head, passed: Passed, claims: Sequence[tuple[int, Located]]
) -> dict[str, np.ndarray]:
    """Each view's mean state [claims, depths, d]. A claim comes with its answer's place."""
    points = _on_device(head, 2 * probed_layers(head.layers))
    states = passed.residual.index_select(1, points).float()
    states = functional.rms_norm(states, states.shape[-1:]).flatten(1)  # so that float16 holds them
    bags = [passed.places[at][steps(own)] for at, own in claims for steps in VIEWS.values()]
    offsets = np.cumsum([0, *map(len, bags[:-1])])
    means = functional.embedding_bag(
        _on_device(head, np.concatenate(bags)), states, _on_device(head, offsets)
    )
    pooled = means.half().cpu().numpy().reshape(len(claims), len(VIEWS), len(DEPTHS), -1)
    return {f"states/{name}": pooled[:, at] for at, name in enumerate(VIEWS)}


def span_curves(
    head: Head, passed: Passed, claims: Sequence[tuple[int, Located]], whole: bool
) -> dict[str, np.ndarray]:
    """The logit lens on the span's first token: `prob`, `rank`, `entropy` and `top_prob`, each
    [claims, L+1]. Unless `whole`, they are NaN at the layers that the detector does not read."""
    places = np.array([passed.places[at][own.span[0]] for at, own in claims])
    tokens = np.array([passed.tokens[at][own.span[0]] for at, own in claims])
    # An answer shares its span with one of its sentences.
    _, first, same = np.unique(places, return_index=True, return_inverse=True)
    layers = np.arange(head.layers + 1) if whole else probed_layers(head.layers)
    states = passed.residual[_on_device(head, places[first, None]), _on_device(head, 2 * layers)]
    read = _read(head, states, np.arange(len(first)), tokens[first], POINTS_AT_ONCE // len(layers))
    curves = np.full((len(read), len(claims), head.layers + 1), np.nan, np.float32)
    curves[..., layers] = [values[same] for values in read.values()]
    return {f"curves/{name}": values for name, values in zip(read, curves, strict=True)}


def _read(
    head: Head, states: Tensor, places: np.ndarray, tokens: np.ndarray, at_once: int
) -> dict[str, np.ndarray]:
    parts = [
        read_tokens(head, states[some].float(), torch.arange(len(own), device=own.device), own)
        for some, own in zip(
            *(_on_device(head, each).split(at_once) for each in (places, tokens)), strict=True
        )
    ]
    return {name: torch.cat([part[name] for part in parts]).cpu().numpy() for name in parts[0]}


def _on_device(head: Head, values: np.ndarray) -> Tensor:
    return torch.as_tensor(values).to(head.gain.device)


def uncertainty(readings: dict[str, np.ndarray], located: Located) -> list[float]:
    """The mean and the extremes of each reading, over the text, its new words and its span."""
    parts = [readings[name][steps] for steps in located for name in readings]
    at_span = [values[located.span[0]] for values in readings.values()]
    return [*(of(part) for part in parts for of in (np.mean, np.min, np.max, np.sum)), *at_span]


def wording(answer: str, claim: Claim, located: Located, language: Language) -> list[float]:
    """How much a claim says, and what kind of words its span has."""
    span = answer[slice(*claim.span)]
    rarity = [language.word(word).weight for word in language.split(span)[1::2]] or [0]
    counts = [*map(len, located), len(claim.new_words), located.span[0] - located.text[0]]
    kinds = [span[:1].isupper(), span[:1].isdigit(), not claim.new_words]
    return [*np.log1p(np.maximum(counts, 0)), max(rarity), min(rarity), claim.merit, *kinds]
