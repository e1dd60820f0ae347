"""Half precision: how near its states are, what an overflow does, and which one a run reloads."""

import numpy as np
import pytest
import torch

import plain
from answerlens.config.settings import LensTraining
from answerlens.engine.ablation import ablation_grids
from answerlens.engine.generation import generate
from answerlens.engine.greedy import greedy
from answerlens.engine.loading import load_model
from answerlens.engine.prefixes import last_token_states
from answerlens.engine.products import packed, product
from answerlens.engine.tokenizing import load_vocabulary
from answerlens.errors import InputError
from answerlens.framework.live import LiveModel
from answerlens.hub.models import fetch_model
from answerlens.io.hdf5 import writing_hdf5
from answerlens.io.shipped import RESOURCES
from answerlens.lens.scoring import held_out_kl
from answerlens.lens.text import lens_text
from answerlens.lens.training import train_lens
from answerlens.studies import load_settings, studies_in
from test_engine import PROMPTS, by_row
from test_lens import random_lens

HALVES = ["float16", "bfloat16"]


def assert_within_twice_transformers_error(checkpoint):
    """`pytest -s` shows the rows of the table in docs/results/precision.md."""
    texts = load_vocabulary(checkpoint.folder).encode(PROMPTS[::3])

    def transformers_states(dtype):
        model = plain.load(checkpoint.folder, dtype)
        return np.array([plain.states(model, text)[0] for text in texts])

    exact = transformers_states("float32")
    for dtype in HALVES:
        network = load_model(checkpoint, dtype=dtype, device="cpu").network
        assert (network.batching, network.has_modules) == ("shared", True)
        states = by_row(last_token_states(network, texts))
        ours, theirs = (
            np.linalg.norm(each - exact, axis=-1) / np.linalg.norm(exact, axis=-1)
            for each in ([states[row][0] for row in range(len(texts))], transformers_states(dtype))
        )
        figures = (ours.mean(), theirs.mean(), ours.max(), theirs.max())
        print(checkpoint.source, dtype, *(f"{figure:.4f}" for figure in figures), sep=" | ")
        assert 0 < ours.mean() < 2 * theirs.mean()
        assert ours.max() < 2 * theirs.max()


@pytest.mark.parametrize("family", ["llama", "gpt_neox", "gpt2", "gemma2", "opt"])
def test_states_are_as_near_as_transformers_own(family, tiny_folder):
    assert_within_twice_transformers_error(fetch_model(str(tiny_folder(family))))


@pytest.mark.parametrize(
    "source",
    [
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "HuggingFaceTB/SmolLM2-360M-Instruct",
        "EleutherAI/pythia-160m",
        "EleutherAI/pythia-410m",
        "openai-community/gpt2",
    ],
)
def test_real_models_states_are_as_near_as_transformers_own(source, real_models):
    assert_within_twice_transformers_error(fetch_model(source))


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("native", [False, True])
def test_a_half_product_is_the_exact_one_rounded(dtype, native, monkeypatch):
    if not native:
        monkeypatch.setattr("answerlens.engine.products.has_fast_bfloat16", lambda _: False)
    torch.manual_seed(0)
    x, weight, bias = (
        torch.randn(shape).to(getattr(torch, dtype)) for shape in [(3, 2, 32), (5000, 32), 5000]
    )
    exact = x.double() @ weight.double().T + bias.double()
    torch.testing.assert_close(product(x, packed(weight), bias), exact.to(x.dtype))


WORKS = {
    "states": lambda model: list(last_token_states(model.network, [[5, 6, 7]])),
    "a step whose states are not kept": lambda model: list(generate(model.network, [[5]], 4)),
    "sampling": lambda model: lens_text(model, [], 64, 0, held_out=False),
    "training": lambda model: train_lens(
        model, LensTraining(tokens=256, text=[f"{RESOURCES}/sample/facts.json"]), 0
    ),
    "scoring": lambda model: held_out_kl(model.network, random_lens(), [[5, 6, 7]]),
    "ablation": lambda model: list(ablation_grids(model.network, [[5, 6, 7]], [[5]])),
}


@pytest.mark.parametrize("work", WORKS)
def test_an_overflow_stops_every_work(work, tiny_folder):
    model = load_model(fetch_model(str(tiny_folder("llama"))), dtype="float16", device="cpu")

    def overflow(_, __, named):
        """Past float16's range, at the third token only."""
        named["hidden_states"] += (7e4 * (named["position_ids"] == 2)[..., None]).half()

    model.network.blocks[0].attention.register_forward_pre_hook(overflow, with_kwargs=True)
    with pytest.raises(InputError, match=r"overflows in float16\. Set its `dtype` to bfloat16"):
        WORKS[work](model)


@pytest.mark.parametrize("stored", ["bfloat16", "float16", None])
def test_a_runs_model_is_reloaded_in_the_precision_of_its_results(stored, tiny_folder, tmp_path):
    source, folder = str(tiny_folder("llama")), tmp_path / "models/m"
    folder.mkdir(parents=True)
    fetch_model(source).save(folder / "checkpoint.json")
    if stored:
        with writing_hdf5(tmp_path / "recall/m/curves.h5", {"precision": stored}):
            pass
    config = {"models": {"m": {"source": source}}, "recall": {"data": ["counterfact"]}}
    study = studies_in(load_settings({"run": "r", "device": "cpu", **config}))["recall"]
    live = LiveModel(study, "m", folder)
    assert live.model.network.precision == (stored or "float32")


def test_a_tie_in_half_precision_goes_to_the_token_that_the_lens_ranks_first(tiny_folder):
    network = load_model(
        fetch_model(str(tiny_folder("gpt2"))), dtype="bfloat16", device="cpu"
    ).network
    torch.manual_seed(0)
    network.unembed.weight[:, 0] = 1
    output = torch.randn(200, network.width).bfloat16()
    output[:, 0] = -60  # as in GPT-2, whose logits all lie far below 0
    exact = (output.float() @ network.unembed.weight.float().T).argmax(-1)
    assert not torch.equal(network.unembed(output).argmax(-1), exact)
    assert torch.equal(greedy(network, 200)(output, None, 0), exact)
