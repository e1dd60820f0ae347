"""Each kind of work as the engine does it, with how plain transformers is to repeat it."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import methodcaller

import numpy as np

from answerlens.config.settings import LensTraining
from answerlens.engine.ablation import ablation_grids
from answerlens.engine.generation import generate
from answerlens.engine.loading import Model
from answerlens.engine.prefixes import last_token_states
from answerlens.io.shipped import RESOURCES
from answerlens.io.states import States
from answerlens.lens.head import Head
from answerlens.lens.readout import read_tokens
from answerlens.lens.scoring import held_out_kl
from answerlens.lens.text import lens_text
from answerlens.lens.training import train_lens
from answerlens.selftest.plain import Plain

STEPS, PASSAGE_FACTS, ABLATED_TOKENS, TARGETS = 10, 8, 5, 32
TRAINING = LensTraining(tokens=256, steps=2, step_tokens=64)
WORTH_REPEATING = 2  # seconds; a quicker first run is mostly warming up


@dataclass(frozen=True)
class Trial:
    """It holds nothing of the engine's model, whose memory plain transformers will need."""

    name: str
    seconds: float
    result: np.ndarray  # vectors along the last axis
    repeat: Callable[[Plain], np.ndarray]
    rival: Callable[[Plain], object] | None = None  # what to time, where that is not `repeat`


def sample_facts() -> list[tuple[str, str]]:
    """Prompts for the shipped sample's capitals, each with its answer."""
    facts = json.loads((RESOURCES / "sample/facts.json").read_text(encoding="utf-8"))
    said = [fact["requested_rewrite"] for fact in facts]
    return [
        (f"The capital city of {fact['subject']} is", fact["target_true"]["str"])
        for fact in said
        if fact["relation_id"] == "P36"
    ]


def timed[Result](work: Callable[[], Result]) -> tuple[float, Result]:
    """`work` must bring its result to the host, and so wait for the device."""
    for _ in range(2):
        start = time.perf_counter()
        result = work()
        if (seconds := time.perf_counter() - start) > WORTH_REPEATING:
            break
    return seconds, result


def engine_trials(model: Model) -> Iterator[Trial]:
    network, facts = model.network, sample_facts()
    asked = [prompt for prompt, _ in (facts[:16] if network.device.type == "cpu" else facts)]
    passage = " ".join(f"{prompt} {answer}." for prompt, answer in facts[-PASSAGE_FACTS:])
    prompts = model.vocabulary.encode(asked)
    texts = model.vocabulary.encode([f"{passage} {prompt}" for prompt in asked])

    seconds, batches = timed(lambda: list(last_token_states(network, texts)))
    states = _block_inputs_and_output(batches)
    yield Trial("states", seconds, states, methodcaller("states", texts))

    # Rounding changes some tokens, so the last step is compared on the engine's own.
    seconds, made = timed(
        lambda: list(generate(network, prompts, STEPS, keep=lambda *_: [STEPS - 1]))
    )
    new = {row: text for batch in made for row, text in zip(batch.rows, batch.tokens, strict=True)}
    longer = [prompt + new[row][:-1] for row, prompt in enumerate(prompts)]
    last = _block_inputs_and_output([batch.states for batch in made if batch.states])
    rival = methodcaller("generate", prompts, STEPS)
    yield Trial("generation", seconds, last, methodcaller("states", longer), rival)

    if network.has_modules:
        text = prompts[0][:ABLATED_TOKENS]
        output = network.tensor(next(last_token_states(network, [text])).output[0])
        targets = network.logits(output.to(network.dtype)).topk(TARGETS).indices.tolist()
        seconds, [grid] = timed(lambda: list(ablation_grids(network, [text], [targets])))
        cells = grid.swapaxes(1, 2).reshape(TARGETS, -1)
        yield Trial("ablation", seconds, cells, methodcaller("ablation", text, targets))

    head, inputs = Head.of(network), states[:, :-1]
    tokens = [new[row][0] for row in range(len(inputs))]

    def read() -> np.ndarray:
        curves = read_tokens(head, *map(network.tensor, (inputs, range(len(inputs)), tokens)))
        return np.array([curves[name].cpu().numpy() for name in ("prob", "entropy")])

    yield Trial("logit lens", *timed(read), methodcaller("lens", inputs, tokens))


def lens_divergences(model: Model) -> tuple[float, float]:
    """The KL divergence of the logit lens, and of a tuned lens, on the little that trained it."""
    lens = train_lens(model, TRAINING, seed=0)
    pieces = lens_text(model, [], TRAINING.tokens, seed=0, held_out=False)
    scores = held_out_kl(model.network, lens, pieces)
    return scores["logit"].mean(), scores["tuned"].mean()


def _block_inputs_and_output(batches: Sequence[States]) -> np.ndarray:
    """[texts, L+1, d], as transformers' `hidden_states`."""
    order = np.concatenate([batch.row for batch in batches]).argsort()
    parts = [np.hstack([batch.residual[:, :-1:2], batch.output[:, None]]) for batch in batches]
    return np.concatenate(parts, dtype=np.float32)[order]
