"""Every fast path of the engine against plain transformers."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import plain
import tiny
from answerlens.engine import kernels
from answerlens.engine.ablation import ablation_grids
from answerlens.engine.batches import Budget
from answerlens.engine.generation import generate
from answerlens.engine.loading import load_model
from answerlens.engine.prefixes import every_token_states, last_token_states
from answerlens.errors import InputError
from answerlens.hub.models import fetch_model

families = pytest.mark.parametrize("family", tiny.FAMILIES)

PASSAGE = "The mill stood by the river. Мельница стояла у реки, и каждое утро её колесо скрипело. "
TEXTS = [
    f"{PASSAGE * 3}Question: {question} Answer: {answer}"
    for question in ("Where was the mill?", "What creaked?")
    for answer in ("By the river.", "By the road.", "Её колесо.", "By the river. Yes.")
] + ["The", "The mill", "Zebra", "The mill"]
PROMPTS = [
    template.format(subject)
    for template in ("The capital city of {} is", "{}'s capital is", "What is {}? It is")
    for subject in ("France", "Peru", "the Central African Republic", "France")
]


@pytest.fixture(params=["pair by pair", "fused kernel", "head by head"])
def each_attention(request, monkeypatch):
    """The fused kernel is what a GPU and half precision use."""
    monkeypatch.setattr(kernels, "PAIR_COST", 0 if request.param == "pair by pair" else np.inf)
    monkeypatch.setattr(kernels, "LARGE", 0 if request.param == "head by head" else np.inf)


def by_row(batches):
    return {
        int(row): (states.residual[index], states.output[index])
        for states in batches
        for index, row in enumerate(states.row)
    }


def check_states(model, reference, texts, batch_tokens, tolerance=1e-4):
    ours = by_row(last_token_states(model.network, texts, batch_tokens))
    assert sorted(ours) == list(range(len(texts)))
    for row, tokens in enumerate(texts):
        residual, output, _ = plain.states(reference, tokens)
        assert plain.relative_error(ours[row][0], residual) < tolerance
        assert plain.relative_error(ours[row][1], output) < tolerance


def check_generation(model, reference, prompts, ends, batch_tokens, tolerance=1e-4):
    batches = generate(
        model.network, prompts, 10, ends=ends, batch_tokens=batch_tokens,
        keep=lambda row, tokens: sorted({0, len(tokens) - 1}),
    )  # fmt: skip
    lengths = {}
    for batch in batches:
        made = dict(zip(batch.rows.tolist(), batch.tokens, strict=True))
        for row, tokens in made.items():
            assert tokens == plain.generate(reference, prompts[row], 10, ends)
            lengths[row] = len(tokens)
        states = batch.states
        for residual, row, step in zip(states.residual, states.row, states.step, strict=True):
            expected, _, _ = plain.states(reference, prompts[row] + made[row][:step])
            assert plain.relative_error(residual, expected) < tolerance
    assert len(lengths) == len(prompts)
    return set(lengths.values())


@families
@pytest.mark.parametrize("batch_tokens", [1, 40, 8192])
def test_states_equal_plain_transformers(
    family, batch_tokens, tiny_model, tiny_folder, each_attention
):
    model = tiny_model(family)
    texts = model.vocabulary.encode(TEXTS)
    check_states(model, plain.load(tiny_folder(family)), texts, batch_tokens)


@given(
    texts=st.lists(st.lists(st.integers(5, 7), min_size=1, max_size=12), min_size=1, max_size=9),
    batch_tokens=st.integers(1, 30),
)
def test_states_do_not_depend_on_the_other_texts(texts, batch_tokens, tiny_model):
    network = tiny_model("mistral").network
    together = by_row(last_token_states(network, texts, batch_tokens))
    for row, tokens in enumerate(texts):
        alone = every_token_states(network, [tokens])[-1].numpy()
        assert plain.relative_error(together[row][0], alone) < 1e-4


@families
@pytest.mark.parametrize("batch_tokens", [70, 8192])
def test_generation_equals_plain_transformers(
    family, batch_tokens, tiny_model, tiny_folder, each_attention
):
    model, reference = tiny_model(family), plain.load(tiny_folder(family))
    prompts = model.vocabulary.encode(PROMPTS)
    # End tokens that some texts reach early, so that they leave the batch at different steps.
    ends = [plain.generate(reference, prompts[row], 10, [-1])[at] for row, at in [(1, 2), (6, 5)]]
    assert len(check_generation(model, reference, prompts, ends, batch_tokens)) > 1


@pytest.mark.parametrize("batching", ["shared", "padded"])
def test_a_chooser_is_shown_the_states_of_its_step(batching, tiny_folder):
    model = load_model(fetch_model(str(tiny_folder("llama"))), device="cpu")
    network, prompts, shown = model.network, model.vocabulary.encode(PROMPTS), {}
    if batching == "padded":
        network.model.set_attn_implementation("sdpa")
        network = replace(network, batching=batching)

    def choose(states, output, rows, step):
        shown.update({(row, step): own.clone() for row, own in zip(rows, states, strict=True)})
        return network.tensor(np.where(rows == step, 5, 7))  # so that texts end at different steps

    list(generate(network, prompts, 3, ends=[5], choose_by_states=choose))
    reference = plain.load(tiny_folder("llama"))
    for row, step in [(0, 0), (1, 1), (2, 1), (3, 2)]:
        expected = plain.states(reference, prompts[row] + [7] * step)[0]
        np.testing.assert_allclose(shown[row, step], expected, atol=1e-4)


@pytest.mark.parametrize(
    "source, batching",
    [
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "shared"),
        ("EleutherAI/pythia-160m", "shared"),
        ("EleutherAI/gpt-neo-125m", "padded"),
    ],
)
def test_real_models_equal_plain_transformers(source, batching, real_models):
    checkpoint = fetch_model(source)
    model, reference = load_model(checkpoint, device="cpu"), plain.load(checkpoint.folder)
    assert (model.network.batching, model.network.has_modules) == (batching, True)
    prompts, texts = model.vocabulary.encode(PROMPTS[::2]), model.vocabulary.encode(TEXTS[2:])
    ours = by_row(last_token_states(model.network, texts))
    ours = np.array([ours[row][0] for row in range(len(texts))])
    theirs = np.array([plain.states(reference, text)[0] for text in texts])
    assert np.linalg.norm(ours - theirs) < 1e-4 * np.linalg.norm(theirs)
    check_generation(model, reference, prompts, model.vocabulary.ends, 8192, tolerance=2e-3)
    # Pythia's attention scores are so large that float32 itself moves single vectors by over 1e-4.
    exact = np.array([plain.states(reference.double(), text)[0] for text in texts])
    rounding = plain.relative_error(theirs, exact)
    assert plain.relative_error(ours, theirs) < max(1e-4, 3 * rounding)


@families
@pytest.mark.parametrize("batch_tokens", [25, 8192])
def test_each_ablation_cell_equals_one_pass_with_a_hook(
    family, batch_tokens, tiny_model, tiny_folder, each_attention
):
    model, reference = tiny_model(family), plain.load(tiny_folder(family))
    texts = model.vocabulary.encode([PROMPTS[2], "The", PROMPTS[5]])
    targets = [[5, 9], [7], [11, 12]]
    grids = ablation_grids(model.network, texts, targets, batch_tokens)
    for tokens, wanted, grid in zip(texts, targets, grids, strict=True):
        assert grid.shape == (len(wanted), 2, 3, len(tokens))
        clean = plain.next_probabilities(reference, tokens)[wanted]
        for cell in itertools.product(*map(range, grid.shape[1:])):
            ablated = plain.next_probabilities(reference, tokens, cell)[wanted]
            np.testing.assert_allclose(clean - grid[:, *cell], ablated, rtol=1e-3, atol=1e-8)


def watched(network, watch):
    """While it lasts, `watch` is shown the number of tokens of each pass."""

    embedding = network.model.get_input_embeddings()
    return embedding.register_forward_pre_hook(lambda _, tokens: watch(tokens[0].numel()))


@pytest.mark.parametrize("batch_tokens", [30, 8192])
def test_a_shared_prefix_is_computed_once(batch_tokens, tiny_model):
    model, counts = tiny_model("llama"), []
    texts = model.vocabulary.encode(sorted(set(TEXTS)))
    with watched(model.network, counts.append):
        list(last_token_states(model.network, texts, batch_tokens))
    prefixes = {tuple(text[: end + 1]) for text in texts for end in range(len(text))}
    assert sum(counts) == len(prefixes)


@given(costs=st.lists(st.integers(1, 40), max_size=30), budget=st.integers(1, 100))
def test_batches_cover_the_items_within_the_budget(costs, budget):
    batches = list(Budget(budget).batches(np.array(costs, dtype=int), costs.__getitem__))
    assert [cost for batch in batches for cost in batch] == costs
    assert all(sum(batch) <= budget or len(batch) == 1 for batch in batches)


def test_the_last_batch_is_not_a_remnant():
    sizes = Budget(100).batches(np.ones(210, dtype=int), lambda batch: batch.stop - batch.start)
    assert list(sizes) == [70, 70, 70]


def test_batches_shrink_when_memory_runs_out(tiny_model, tiny_folder):
    model, reference, refused = tiny_model("llama"), plain.load(tiny_folder("llama")), []

    def limit(count):
        if count > 20:
            refused.append(count)
            raise torch.OutOfMemoryError

    prompts = model.vocabulary.encode(PROMPTS)
    with watched(model.network, limit):
        check_states(model, reference, prompts, 8192)
        check_generation(model, reference, prompts, [0], 8192)
        assert refused
        with pytest.raises(InputError, match="single text"):
            list(last_token_states(model.network, [[5] * 21]))
