"""The engine on the causal families of the installed transformers, against their own passes."""

import os
import shutil

import numpy as np
import pytest
import torch

import families
import plain
import tiny
from answerlens.engine.ablation import ablation_grids
from answerlens.engine.generation import generate
from answerlens.engine.loading import load_model
from answerlens.engine.prefixes import last_token_states
from answerlens.errors import InputError
from answerlens.hub.models import fetch_model
from answerlens.lens.head import Head
from answerlens.lens.readout import read_tokens
from test_engine import by_row

# How each must run: its batching, and whether its attention and MLP are told apart.
SAMPLE = {
    "mixtral": ("shared", True),  # experts, and a window
    "gpt_oss": ("shared", True),  # attention sinks
    "gemma2": ("shared", True),  # soft-capping
    "deepseek_v3": ("shared", True),  # values of another size than keys
    "granite": ("shared", True),  # scaled modules and logits
    "phi": ("shared", True),  # a bias in the head
    "gemma4_text": ("shared", False),  # blocks with a third part
    "bloom": ("padded", True),  # ALiBi
    "qwen3_next": ("padded", True),  # linear attention
    "mamba": ("padded", False),
    "llama4_text": ("by length", True),  # chunks, and queries that are scaled by their place
}
STEPS = 3
RNG = np.random.default_rng(0)
PASSAGE = RNG.integers(5, 1000, families.SPAN + 12).tolist()
TEXTS = [[*PASSAGE, 7, 8], [*PASSAGE, 9, 10, 11], [*PASSAGE[:30], *PASSAGE[:17]], [5, 6, 7]]


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    tiny.save_byte_tokenizer(folder := tmp_path_factory.mktemp("tokenizer"))
    return folder


def own_pass(model, tokens):
    """The last token's `hidden_states` before the final norm, and the logits."""
    result = model(input_ids=torch.tensor([tokens]), output_hidden_states=True, use_cache=False)
    hidden = [layer[0, -1].flatten() for layer in result.hidden_states[:-1]]
    return torch.stack(hidden).numpy(), result.logits[0]


def assert_equal_states(residual, hidden):
    """Recurrent families' `hidden_states` begin after the first block, and others' before it."""
    assert (
        min(plain.relative_error(ours, hidden) for ours in (residual[:-1:2], residual[2::2])) < 1e-4
    )


def check_states(network, reference):
    for row, (residual, output) in by_row(last_token_states(network, TEXTS, 60)).items():
        hidden, logits = own_pass(reference, TEXTS[row])
        assert_equal_states(residual, hidden)
        assert (
            plain.relative_error(network.logits(torch.tensor(output)).numpy(), logits[-1].numpy())
            < 1e-4
        )


def check_generation(network, reference):
    for batch in generate(network, TEXTS[1:], STEPS, keep=lambda *_: [STEPS - 1]):
        last = dict(zip(batch.states.row, batch.states.residual, strict=True))
        for row, made in zip(batch.rows, batch.tokens, strict=True):
            hidden, logits = own_pass(reference, TEXTS[1 + row] + made[:-1])
            assert made == logits[-STEPS:].argmax(-1).tolist()
            assert_equal_states(last[row], hidden)


def check_ablation(network, reference):
    text, names = TEXTS[-1], {module: name for name, module in network.model.named_modules()}
    target = int(own_pass(reference, text)[1][-1].argmax())
    [grid, _] = ablation_grids(network, [text, [9, 8]], [[target], [5]])
    for module, layer, position in [(0, 0, 1), (1, 1, 0), (0, -1, 2), (1, -1, 2)]:
        block = network.blocks[layer]
        part = reference.get_submodule(names[(block.attention, block.mlp)[module]])
        with plain.hooked([(part, lambda output, at=position: output[at].zero_())]):
            ablated = own_pass(reference, text)[1][-1].softmax(-1)[target]
        effect = own_pass(reference, text)[1][-1].softmax(-1)[target] - ablated
        assert float(grid[0, module, layer, position]) == pytest.approx(
            float(effect), rel=1e-2, abs=1e-6
        )


def check_lens(network, reference):
    [states] = last_token_states(network, TEXTS[-1:])
    chances, first = own_pass(reference, TEXTS[-1])[1][-1].softmax(-1), torch.tensor([0])
    read = read_tokens(Head.of(network), torch.tensor(states.residual), first, first + 7)
    assert float(read["prob"][0, -1]) == pytest.approx(float(chances[7]), rel=1e-3)
    assert read["rank"][0, -1] == (chances >= chances[7]).sum()


def checked(reference, folder):
    """Its network, which has given the results of `reference`. Raises if it is refused."""
    network = load_model(fetch_model(str(folder)), device="cpu").network
    check_states(network, reference)
    check_generation(network, reference)
    if network.has_modules:
        check_ablation(network, reference)
    return network


@pytest.mark.parametrize("family", SAMPLE)
def test_a_sample_runs_in_the_fastest_way_that_it_can(family, tokenizer, tmp_path):
    reference = families.save(family, 1200, shutil.copytree(tokenizer, tmp_path / family))
    network = checked(reference, tmp_path / family)
    assert (network.batching, network.has_modules) == SAMPLE[family]
    check_lens(network, reference)
    half = load_model(fetch_model(str(tmp_path / family)), dtype="bfloat16", device="cpu").network
    assert (half.batching, half.has_modules) == SAMPLE[family]


@pytest.mark.skipif(
    not os.environ.get("ANSWERLENS_ALL_FAMILIES"), reason="set ANSWERLENS_ALL_FAMILIES=1"
)
def test_nine_families_in_ten_run_and_none_is_wrong(tokenizer, tmp_path):
    """`pytest -s` shows what became of each."""
    built, refused, wrong = [], [], []
    for family in families.FAMILIES:
        folder = shutil.copytree(tokenizer, tmp_path / "model")
        if reference := attempt(family, "is not built", families.save, family, 1200, folder):
            built.append(family)
            try:
                network = checked(reference, folder)
                print(
                    family, network.batching, "" if network.has_modules else "by layer", sep=" | "
                )
            except InputError as error:
                refused.append(family)
                print(family, "is refused", str(error).partition(": ")[2], sep=" | ")
            except AssertionError:
                wrong.append(family)
            else:
                attempt(family, "has no lens", check_lens, network, reference, expected=InputError)
        shutil.rmtree(folder)
    assert not wrong
    assert len(built) > 0.9 * len(families.FAMILIES)
    assert len(refused) <= 0.1 * len(built)


def attempt(family, otherwise, function, *arguments, expected=Exception):
    try:
        return function(*arguments)
    except expected:
        print(family, otherwise, sep=" | ")
