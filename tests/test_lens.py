"""Lenses and module contributions, against the plain way and the tuned-lens package."""

import dataclasses
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file, save_file

import plain
import tiny
from answerlens.config.settings import LensTraining
from answerlens.engine.forward import final_norm
from answerlens.engine.generation import generate
from answerlens.engine.loading import load_model
from answerlens.engine.prefixes import every_token_states
from answerlens.errors import InputError
from answerlens.hub.models import Checkpoint, fetch_model
from answerlens.io.measurements import Measurements
from answerlens.lens.head import Head
from answerlens.lens.readout import read_curves
from answerlens.lens.scoring import held_out_kl
from answerlens.lens.text import lens_text
from answerlens.lens.training import Divergence, train_lens
from answerlens.lens.tuned import TunedLens
from answerlens.recall.measure.generate import generate_answers
from answerlens.recall.measure.tracing import trace_modules

TEXT = "The capital city of Peru is"
families = pytest.mark.parametrize("family", tiny.FAMILIES)


def random_lens():
    torch.manual_seed(0)
    return TunedLens(list(0.1 * torch.randn(3, 64, 64)), 0.1 * torch.randn(3, 64))


@families
def test_curves_equal_the_models_own_head(family, tiny_model, tmp_path):
    network, lens = tiny_model(family).network, random_lens()
    Head.of(network).save(tmp_path / "head")
    residual = every_token_states(network, tiny_model(family).vocabulary.encode([TEXT]))
    state, token = torch.tensor([0, 2, 2, 4]), torch.tensor([3, 511, 512, 1199])
    curves = read_curves(Head.load(tmp_path / "head"), lens, residual, state, token)
    early = residual[:, :-1:2]
    moved = early + torch.einsum("loi,sli->slo", torch.stack(lens.weight), early) + lens.bias
    for name, points in [("logit", residual), ("tuned", torch.cat([moved, residual[:, -1:]], 1))]:
        every = network.logits(final_norm(network, points.flatten(0, 1)))
        every = every.unflatten(0, points.shape[:2]).softmax(-1)[state]
        own = every[torch.arange(4), :, token]
        torch.testing.assert_close(curves[f"{name}/prob"], own, rtol=1e-3, atol=0)
        torch.testing.assert_close(curves[f"{name}/top_prob"], every.amax(-1), rtol=1e-3, atol=0)
        torch.testing.assert_close(curves[f"{name}/entropy"], -(every * every.log()).sum(-1))
        assert (curves[f"{name}/rank"] - 1 - (every > own[..., None]).sum(-1)).abs().max() <= 1


@families
def test_contributions_sum_to_the_models_own_logit(family, tiny_model, tiny_folder, tmp_path):
    model, head = tiny_model(family), Head.of(tiny_model(family).network)
    queries = pd.DataFrame({"fact": ["a"], "prompt": TEXT, "objects": '["Lima"]'})
    generate_answers(model, queries, tmp_path / "0.h5")
    pairs = pd.DataFrame(
        [{"correct_row": 0, "wrong_row": 0, "step": 0, "suc": 5, "fail": 6, "hal": 7}]
    )
    trace_modules(pairs, [tmp_path / "0.h5"], head, tmp_path / "modules.h5")
    parts = Measurements.load(tmp_path / "modules.h5").arrays
    total = parts["embedding"] + parts["attention"].sum(1) + parts["mlp"].sum(1) + parts["bias"]
    logits = plain.states(plain.load(tiny_folder(family)), model.vocabulary.encode([TEXT])[0])[2]
    capped = head.cap * np.tanh(total / head.cap) if head.cap else total
    np.testing.assert_allclose(capped, logits[5:8], atol=1e-4)

    shifted = dataclasses.replace(head, unembedding=head.unembedding + torch.linspace(-1, 1, 64))
    trace_modules(pairs, [tmp_path / "0.h5"], shifted, tmp_path / "modules.h5")
    moved = Measurements.load(tmp_path / "modules.h5").arrays
    assert not np.allclose(moved["mlp"], parts["mlp"], atol=1e-3)
    np.testing.assert_allclose(moved["mlp_centred"], parts["mlp_centred"], atol=1e-4)


@pytest.mark.parametrize("family", ["gpt_neox", "gemma2"])
def test_the_training_gradient_equals_autograds(family, tiny_model):
    head = Head.of(tiny_model(family).network)
    torch.manual_seed(0)
    guess, target = torch.randn(2, 8, 64)

    def log_probabilities(normal):
        logits = normal @ head.unembedding.T
        return (head.cap * (logits / head.cap).tanh() if head.cap else logits).log_softmax(-1)

    ours = Divergence(head).gradient_from(target)(guess)
    (-log_probabilities(target).exp() * log_probabilities(guess.requires_grad_())).sum().div(
        8
    ).backward()
    assert plain.relative_error(ours.numpy(), guess.grad.numpy()) < 0.05


def test_the_regression_beats_the_logit_lens_and_the_steps_improve_on_it(taught_model):
    held_out = lens_text(taught_model, [], 512, 0, held_out=True)
    ridge, refined = (
        held_out_kl(taught_model.network, train_lens(taught_model, settings, 0), held_out)
        for settings in (LensTraining(tokens=4096, steps=n, step_tokens=256) for n in (0, 30))
    )
    assert (ridge["tuned"] < ridge["logit"]).all()
    assert refined["tuned"].mean() < ridge["tuned"].mean()


@pytest.mark.parametrize("family", ["llama", "gpt_neox"])
def test_lenses_pass_to_and_from_the_tuned_lens_package(family, tiny_model, tiny_folder, tmp_path):
    oracle = pytest.importorskip("tuned_lens", reason="pip install --no-deps tuned-lens==0.2.0")
    model, checkpoint = tiny_model(family), fetch_model(str(tiny_folder(family)))
    head, reference = Head.of(model.network), plain.load(tiny_folder(family))
    states = every_token_states(model.network, model.vocabulary.encode([TEXT]))[:, :-1:2]

    def assert_agree(ours, theirs):
        expected = torch.stack([theirs(states[:, layer], layer) for layer in range(3)], 1)
        torch.testing.assert_close(
            head.logits(ours.translate(states)).softmax(-1), expected.softmax(-1)
        )

    trained = train_lens(model, LensTraining(tokens=512, steps=2, step_tokens=64), 0)
    trained.save(tmp_path / "ours", checkpoint, head)
    assert_agree(
        trained, oracle.TunedLens.from_model_and_pretrained(reference, str(tmp_path / "ours"))
    )

    theirs = oracle.TunedLens.from_model(reference).requires_grad_(False)
    for weight in theirs.layer_translators.parameters():
        weight += 0.1 * torch.randn_like(weight)
    theirs.save(tmp_path / "theirs")
    assert_agree(TunedLens.load(tmp_path / "theirs", checkpoint, head), theirs)


def test_a_lens_for_another_model_is_refused(tiny_model, tmp_path):
    head, other = (Head.of(tiny_model(family).network) for family in ("llama", "gpt2"))
    own = Checkpoint("a/first", "1", "")
    random_lens().save(tmp_path, own, head)
    torch.testing.assert_close(TunedLens.load(tmp_path, own, head).weight, random_lens().weight)
    for checkpoint, its_head, cause in [
        (Checkpoint("a/second", "2", ""), other, "the names differ"),
        (Checkpoint("a/first", "2", "", chosen=True), other, "the unembeddings differ"),
        (Checkpoint("first", "local", ""), other, "the unembeddings differ"),
        (own, dataclasses.replace(head, layers=4), "layers and width"),
    ]:
        with pytest.raises(InputError, match=cause):
            TunedLens.load(tmp_path, checkpoint, its_head)
    torch.save({"0.weight": LensTraining()}, tmp_path / "params.pt")
    with pytest.raises(InputError, match=r"params\.pt: damaged, or not a tuned lens"):
        TunedLens.load(tmp_path, own, head)


def test_sampled_text_does_not_depend_on_the_batches(tiny_model, monkeypatch):
    whole = lens_text(tiny_model("llama"), [], 512, 0, held_out=False)
    monkeypatch.setattr("answerlens.lens.text.generate", partial(generate, batch_tokens=150))
    assert lens_text(tiny_model("llama"), [], 512, 0, held_out=False) == whole
    assert len(set(map(tuple, whole))) == 8


@pytest.mark.parametrize("name", ["head", "params.pt", "config.json"])
def test_a_damaged_head_or_lens_is_named_with_the_way_on(name, tiny_model, tmp_path):
    head, own = Head.of(tiny_model("llama").network), Checkpoint("a/first", "1", "")
    head.save(tmp_path / "head")
    random_lens().save(tmp_path, own, head)
    whole = (tmp_path / name).read_bytes()
    for damaged in (b"", whole[:20], whole[: len(whole) // 2], whole[:-9], whole[::-1], b"[]"):
        (tmp_path / name).write_bytes(damaged)
        with pytest.raises(InputError, match=f"{name}: .*damaged.*run the workflow again"):
            TunedLens.load(tmp_path, own, Head.load(tmp_path / "head"))


def test_a_head_that_is_saved_again_has_the_same_bytes(tiny_model, tmp_path):
    """Or the jobs that read it would run again."""
    head, saved = Head.of(tiny_model("llama").network), set()
    for _ in range(12):
        head.save(tmp_path / "head")
        saved.add((tmp_path / "head").read_bytes())
    assert len(saved) == 1


def test_a_head_in_another_format_is_refused(tiny_model, tmp_path):
    Head.of(tiny_model("llama").network).save(tmp_path / "head")
    save_file(load_file(tmp_path / "head"), tmp_path / "later", {"format_version": "2"})
    with pytest.raises(InputError, match=r"later: the head has format 2.*Upgrade"):
        Head.load(tmp_path / "later")


def test_a_model_that_ends_in_no_norm_has_no_lens(tmp_path):
    """As opt-350m, which also projects its stream to another width."""
    changes = {"do_layer_norm_before": False, "word_embed_proj_dim": 32}
    network = load_model(
        fetch_model(str(tiny.save_random_model(tmp_path, "opt", **changes)))
    ).network
    assert (network.layout, network.has_modules) == ((7, 64, 32), False)
    with pytest.raises(InputError, match="No lens can read"):
        Head.of(network)
