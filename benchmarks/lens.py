"""Times the training of a tuned lens beside the published recipe, to the same held-out KL.

python benchmarks/lens.py TEXT

The recipe is Belrose et al.'s: Nesterov SGD from the identity, with clipped gradients, weight decay
and a rate that falls linearly. It is given our engine, and our gradient at the same precision.
"""

import argparse
from itertools import batched, islice

import torch

from answerlens.config.settings import LensTraining
from answerlens.engine.loading import load_model
from answerlens.hub.models import fetch_model
from answerlens.lens.head import Head
from answerlens.lens.scoring import boundary_states, held_out_kl
from answerlens.lens.text import LENGTH, lens_text
from answerlens.lens.training import Divergence, train_lens
from answerlens.lens.tuned import TunedLens
from harness import prepare_machine, timed

STEPS, STEP_TOKENS, MOMENTUM = 50, 1024, 0.9
RATES = (0.1, 0.3, 1.0, 3.0, 10.0)  # the published one is 1
OURS = ((4096, 0), (8192, 0), (16384, 10))  # tokens of the regression, and steps


def published_recipe(head, batches, rate):
    """For as many layers as the batches have, besides the final state."""
    divergence, width = Divergence(head), len(head.gain)
    maps = optimizer = schedule = None
    for states in islice(batches, STEPS):
        if maps is None:
            maps = torch.nn.ModuleList(torch.nn.Linear(width, width) for _ in states[0, :-1])
            for weight in maps.parameters():
                torch.nn.init.zeros_(weight)
            optimizer = torch.optim.SGD(
                maps.parameters(), rate * (1 - MOMENTUM), MOMENTUM, weight_decay=1e-3, nesterov=True
            )
            schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, STEPS)
        gradient = divergence.gradient_from(head.normalize(states[:, -1]))
        for layer, translate in enumerate(maps):
            normal = head.normalize(states[:, layer] + translate(states[:, layer]))
            normal.backward(gradient(normal))
        torch.nn.utils.clip_grad_norm_(maps.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    parts = ([getattr(each, name).detach() for each in maps] for name in ("weight", "bias"))
    return TunedLens(*map(torch.stack, parts))


def main(source, files):
    prepare_machine()
    model = load_model(fetch_model(source), device="cpu")
    network, head = model.network, Head.of(model.network)
    held_out = lens_text(model, files, 1024, 0, held_out=True)
    pieces = lens_text(model, files, STEPS * STEP_TOKENS, 0, held_out=False)
    layers = len(network.blocks)
    tried = [layers // 4, 3 * layers // 4, layers]

    # The rate is tuned on two layers. The states are kept, and their time is charged below.
    groups = batched(pieces, STEP_TOKENS // LENGTH, strict=False)
    (states_time, _), batches = timed(lambda: [boundary_states(network, some) for some in groups])
    test = boundary_states(network, held_out)[:, tried]
    output = head.logits(test[:, -1]).log_softmax(-1)
    scores = {}
    for rate in RATES:
        lens = published_recipe(head, (states[:, tried] for states in batches), rate)
        guesses = (head.logits(x).log_softmax(-1) for x in lens.translate(test[:, :-1]).unbind(1))
        scores[rate] = sum(float((output.exp() * (output - x)).sum(-1).mean()) for x in guesses) / 2
        print(f"Rate {rate}: KL {scores[rate]:.3f} on two layers", flush=True)
    rate = min(scores, key=scores.get)

    (seconds, _), lens = timed(lambda: published_recipe(head, iter(batches), rate))
    seconds += states_time
    goal = held_out_kl(network, lens, held_out)
    print("| Lens | Time | Share of the recipe's | Held-out KL | Layers below the recipe |")
    print(f"| Logit lens | | | {goal['logit'].mean():.2f} | |")
    print(f"| Published recipe, rate {rate} | {seconds:.0f} s | 1 | {goal['tuned'].mean():.2f} | |")
    for tokens, steps in OURS:
        settings = LensTraining(text=files, tokens=tokens, steps=steps, step_tokens=STEP_TOKENS)
        (ours, _), lens = timed(lambda settings=settings: train_lens(model, settings, 0))
        kl = held_out_kl(network, lens, held_out)["tuned"]
        below = f"{(kl < goal['tuned']).sum()} of {layers}"
        row = f"{ours:.0f} s | {ours / seconds:.2f} | {kl.mean():.2f} | {below}"
        print(f"| Ours, {tokens} tokens and {steps} steps | {row} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", nargs="+")
    parser.add_argument("--model", default="EleutherAI/pythia-160m")
    given = parser.parse_args()
    main(given.model, given.text)
