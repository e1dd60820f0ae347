"""The engine and the lenses on stand-ins for GPUs, against the CPU. No GPU's own kernel runs."""

import logging

import numpy as np
import pandas as pd
import pytest
import torch

import families
import plain
import tiny
from answerlens.config.settings import LensTraining
from answerlens.engine.ablation import ablation_grids
from answerlens.engine.generation import generate
from answerlens.engine.loading import load_model
from answerlens.engine.prefixes import every_token_states, last_token_states
from answerlens.errors import InputError
from answerlens.hub.models import Checkpoint, fetch_model
from answerlens.io.measurements import Measurements
from answerlens.lens.head import Head
from answerlens.lens.readout import read_tokens
from answerlens.lens.scoring import held_out_kl
from answerlens.lens.text import lens_text
from answerlens.lens.training import train_lens
from answerlens.lens.tuned import TunedLens
from answerlens.recall.measure.generate import generate_answers
from answerlens.recall.measure.tracing import trace_curves, trace_modules
from second_device import pretending
from test_engine import PROMPTS, TEXTS, by_row
from test_lens import random_lens

DEVICES = [("cuda", 1), ("cuda", 2), ("mps", 1)]
TRAINING = LensTraining(tokens=1024, steps=3, step_tokens=512)


def load(folder, **options):
    return load_model(fetch_model(str(folder)), **options)


def test_the_stand_in_refuses_what_a_gpu_does():
    with pretending("cuda", 2) as device:
        first, second = torch.ones(2, device="cuda"), torch.ones(2).to("cuda:1")
        for mixed in (torch.ones(2), second):
            with pytest.raises(RuntimeError, match="one device"):
                (2 * first)[:2] + mixed
        with pytest.raises(TypeError, match="numpy"):
            first.numpy()
        assert (first.cpu().numpy().sum(), float(first.sum()), device.reads) == (2, 2, 2)
    with pretending("mps"), pytest.raises(TypeError, match="float64"):
        torch.ones(2, device="mps").double()


def engine_results(model, ends):
    network, prompts = model.network, model.vocabulary.encode(PROMPTS[::2])
    states = by_row(last_token_states(network, model.vocabulary.encode(TEXTS[6:]), 60))
    [made] = generate(network, prompts, 6, ends=ends, keep=lambda _, new: [len(new) - 1])
    [grid] = ablation_grids(network, prompts[:1], [[5, 9]])
    return np.array([states[row][0] for row in sorted(states)]), made, grid


@pytest.mark.parametrize(
    "family, kind, cards",
    [(family, "cuda", 2) for family in tiny.FAMILIES] + [("llama", "cuda", 1), ("opt", "mps", 1)],
)
def test_the_engine_gives_the_cpus_results(
    family, kind, cards, tiny_folder, tiny_model, monkeypatch
):
    monkeypatch.setattr("answerlens.engine.generation.GPU_STEPS_BETWEEN_READS", 3)
    # End tokens that some texts reach before the host looks, and just as it does.
    unended = engine_results(tiny_model(family), [])[1].tokens
    ends = [unended[0][1], unended[2][2]]
    states, made, grid = engine_results(tiny_model(family), ends)
    with pretending(kind, cards) as device:
        model = load(tiny_folder(family), gpus=cards)
        ours = engine_results(model, ends)
    assert model.network.batching == "shared"
    assert device.used == {f"{kind}:{index}" for index in range(cards)}
    assert not device.cudnn_attention
    assert plain.relative_error(ours[0], states) < 1e-4
    assert ours[1].tokens == made.tokens
    assert plain.relative_error(ours[1].states.residual, made.states.residual) < 1e-4
    np.testing.assert_allclose(ours[2], grid, atol=1e-6)


@pytest.mark.parametrize("family", ["granite_swa", "bloom", "mamba"])
def test_sinks_and_padded_batches_give_the_cpus_results(family, tmp_path):
    def results(**options):
        network = load(tmp_path, **options).network
        texts = [[5, 6, 7, 8], [5, 6, 9], [11]]
        made = generate(network, texts, 3, keep=lambda *_: [2])
        return network.batching, by_row(batch.states for batch in made)

    tiny.save_byte_tokenizer(tmp_path)
    families.save(family, 1200, tmp_path)
    batching, expected = results(device="cpu")
    with pretending("cuda", 2):
        ours = results(gpus=2)
    assert ours[0] == batching
    for row, (residual, _) in expected.items():
        assert plain.relative_error(ours[1][row][0], residual) < 1e-4


@pytest.mark.parametrize("dtype, limit", [("float16", 0.01), ("bfloat16", 0.08)])
def test_a_gpu_takes_the_checkpoints_half_precision(dtype, limit, tiny_model, tmp_path):
    folder = tiny.save_random_model(tmp_path, "llama")
    plain.load(folder).to(getattr(torch, dtype)).save_pretrained(folder)
    with pretending("cuda", 2):
        model = load(folder, gpus=2)
        states, _, _ = engine_results(model, [])
    assert model.provenance["precision"] == dtype
    assert 1e-4 < plain.relative_error(states, engine_results(tiny_model("llama"), [])[0]) < limit


def test_cards_hold_like_shares_and_too_few_are_refused(tmp_path):
    folder = tiny.save_random_model(tmp_path, "llama", num_hidden_layers=12)
    with pretending("cuda", 3):
        blocks = load(folder, gpus=3).network.blocks
        cards = [block.mlp.up_proj.weight.device.index for block in blocks]
        with pytest.raises(InputError, match="`gpus` is 4, but this process sees only 3"):
            load(folder, gpus=4)
    # The embeddings and the head, on the first card, outweigh its share of so small a model.
    assert cards == sorted(cards) and set(cards) >= {1, 2}


def lens_results(model, folder, shrink=lambda: None):
    """Every job of the recall study that comes after generation, but for ablation."""
    queries = pd.DataFrame({"fact": "a", "prompt": PROMPTS * 4, "objects": '["Lima"]'})
    made = generate_answers(model, queries, folder / "0.h5")
    checkpoint, device = fetch_model(model.provenance["model"]), model.provenance["device"]
    Head.of(model.network).save(folder / "head")
    head = Head.load(folder / "head", device)
    text = folder / "text.txt"
    text.write_text(" ".join(tiny.sample_text()))
    shrink()
    train_lens(model, TRAINING.model_copy(update={"text": [text]}), 0).save(
        folder, checkpoint, head
    )
    lens = TunedLens.load(folder, checkpoint, head)
    scores = held_out_kl(model.network, lens, lens_text(model, [text], 512, 0, held_out=True))
    rows = {"correct_row": made["row"], "wrong_row": made["row"][::-1].to_numpy()}
    pairs = pd.DataFrame({**rows, "step": 0, "suc": 5, "fail": 600, "hal": 1199})
    pairs = pairs.assign(correct_at_step0=-1, decoy=7)
    answers = made.assign(outcome="wrong", named="", known=False)
    answers = answers.join(answers.add_prefix("paper_"))
    trace_curves(answers, pairs, [folder / "0.h5"], head, lens, folder / "c.h5")
    trace_modules(pairs, [folder / "0.h5"], head, folder / "m.h5")
    arrays = Measurements.load(folder / "c.h5").arrays | Measurements.load(folder / "m.h5").arrays
    return {**arrays, "scores": scores[["logit", "tuned"]].to_numpy()}


@pytest.fixture(scope="module")
def assert_as_on_the_cpu(tiny_model, tmp_path_factory):
    expected = lens_results(tiny_model("llama"), tmp_path_factory.mktemp("cpu"))

    def check(results):
        for name, values in expected.items():
            # A lens is refined in bfloat16 where that is fast.
            loose = name.startswith(("tuned", "scores"))
            error = np.linalg.norm(results[name] - values) / max(np.linalg.norm(values), 1e-9)
            assert error < (2e-2 if loose else 1e-3), name

    return check


@pytest.mark.parametrize("kind, cards", DEVICES)
def test_the_lenses_give_the_cpus_results(kind, cards, tiny_folder, assert_as_on_the_cpu, tmp_path):
    with pretending(kind, cards):
        results = lens_results(load(tiny_folder("llama"), gpus=cards), tmp_path)
    assert_as_on_the_cpu(results)


def test_lenses_shrink_their_batches_when_memory_runs_out(
    tiny_folder, assert_as_on_the_cpu, tmp_path, caplog
):
    caplog.set_level(logging.INFO, "answerlens")
    with pretending("cuda") as device:
        model = load(tiny_folder("llama"))
        results = lens_results(model, tmp_path, lambda: setattr(device, "most_bytes", 700_000))
        device.most_bytes = 10_000
        with pytest.raises(InputError, match="Memory ran out"):
            train_lens(model, TRAINING.model_copy(update={"text": [tmp_path / "text.txt"]}), 0)
    assert_as_on_the_cpu(results)
    # The lines between which each of the regression, the steps and the curves did its work.
    for start, end in [("48/48 queries", "Ridge"), ("3 steps", "3/3"), ("Curves", "Modules")]:
        assert "Memory ran out" in caplog.text.split(start, 1)[1].split(end)[0]


def test_inner_loops_do_not_wait_for_the_device(tiny_folder):
    with pretending("cuda") as device:
        model = load(tiny_folder("llama"))
        network, prompts = model.network, model.vocabulary.encode(PROMPTS)
        head, states = Head.of(network), every_token_states(network, prompts[:1])

        def reads(work):
            before = device.reads
            work()
            return device.reads - before

        assert reads(lambda: list(generate(network, prompts, 10, ends=[0]))) == 2
        assert reads(lambda: lens_text(model, [], 64, 0, held_out=False)) == 2 * 4
        tokens = network.tensor([0, 1])
        assert reads(lambda: read_tokens(head, states, tokens, tokens)) == 0


def test_a_head_or_lens_that_does_not_fit_is_not_called_damaged(tiny_model, tmp_path, monkeypatch):
    head, own = Head.of(tiny_model("llama").network), Checkpoint("a/first", "1", "")
    head.save(tmp_path / "head")
    random_lens().save(tmp_path, own, head)
    with pretending("cuda") as device, pytest.raises(InputError, match="ran out for the head"):
        device.most_bytes = 1000
        Head.load(tmp_path / "head", "cuda")
    monkeypatch.setattr("torch.load", lambda *_, **__: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(InputError, match="ran out for the lens"):
        TunedLens.load(tmp_path, own, head)
