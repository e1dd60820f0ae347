"""Training the weak layers: the fast pass against the plain one, the plan, adapters and tables."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as hf
from matplotlib.figure import Figure
from scipy import stats

import simulation
import tiny
from answerlens.engine.loading import load_model
from answerlens.engine.prefixes import last_token_states
from answerlens.errors import InputError
from answerlens.framework.checks import Finding
from answerlens.hub.models import fetch_model
from answerlens.io.shipped import SAMPLE_QUESTIONS
from answerlens.io.tables import write_table
from answerlens.subspaces.data.selection import prepare_questions
from answerlens.subspaces.data.texts import build_texts
from answerlens.subspaces.layer_training import claims, figures
from answerlens.subspaces.layer_training.plan import adapter_ranks, plan_trainings
from answerlens.subspaces.layer_training.rates import best_rate
from answerlens.subspaces.layer_training.tables import seeds_interval
from answerlens.subspaces.layer_training.trials import Trial
from answerlens.subspaces.measure.cosines import Question, cosine_matrix
from answerlens.subspaces.settings import PLAIN_PROMPT, LayerTraining, Selection
from project import Project

OPTIONS = {"dtype": None, "add_bos": False, "chat": False}
SCHEDULE = {"epochs": 4, "step_questions": 2, "seed": 0}
TEXT = dict.fromkeys(("training", "validation", "held_out"), ([*range(5, 37)],))


@pytest.fixture(scope="module")
def answers():
    """Six questions in each split, and the same ones, so that what is learnt shows."""
    selected = prepare_questions([SAMPLE_QUESTIONS], {}, Selection(), 6, 0).answers
    texts = build_texts(selected, PLAIN_PROMPT)
    return pd.concat(texts.assign(split=name) for name in ("training", "validation", "held_out"))


def plain_means(model, texts):
    """Each text alone, with all its logits."""
    means = []
    for tokens, start in texts:
        ids = torch.tensor(tokens)
        logits = model(ids[None]).logits[0, start - 1 : -1]
        means.append(-torch.nn.functional.cross_entropy(logits, ids[start:]))
    return torch.stack(means)


@pytest.mark.parametrize(
    "family, changes, shared",
    [
        ("llama", {}, True),
        ("gpt2", {}, True),
        ("gemma2", {"sliding_window": 999}, True),  # only eager attention caps its scores
        ("mistral", {}, False),  # a window that is shorter than the texts
        ("bloom", {}, False),  # ALiBi
    ],
)
def test_the_tree_gives_the_plain_values_and_gradients(answers, tmp_path, family, changes, shared):
    folder = tiny.save_random_model(tmp_path, family, **changes)
    trial = Trial(fetch_model(str(folder)), answers, TEXT, OPTIONS)
    learner, texts = trial.learner, [text for own in trial.questions[:3] for text in own.texts]
    assert learner.likelihood.shared == shared
    learner.add_adapter({2: 3, 3: 2}, 0)
    for weight in learner.weights:
        weight.data += 0.05 * torch.randn_like(weight)
    fast = learner.likelihood(texts)
    learner.model.config._attn_implementation = "eager"
    plain, mix = plain_means(learner.model, texts), torch.randn(len(texts))
    torch.testing.assert_close(fast, plain, atol=1e-4, rtol=1e-4)
    slopes = [torch.autograd.grad(means @ mix, learner.weights) for means in (fast, plain)]
    torch.testing.assert_close(*slopes, atol=1e-4, rtol=1e-3)


def test_only_the_answer_is_scored_and_no_work_is_spent_elsewhere(answers, tiny_folder):
    trial = Trial(fetch_model(str(tiny_folder("llama"))), answers, TEXT, OPTIONS)
    model, first, seen = trial.learner.model, trial.questions[0], []
    decode = hf.AutoTokenizer.from_pretrained(tiny_folder("llama")).decode
    own = answers.query("question == @first.question and split == 'training'")
    scored = [decode(tokens[start:]) for tokens, start in first.texts]
    assert scored[: first.true] == [f" {answer}" for answer in own.query("label == 1")["answer"]]
    trial.learner.add_adapter({2: 4}, 0)
    for module in (*model.model.layers, model.lm_head):
        module.register_forward_hook(lambda _, __, out: seen.append(out))
    trial.learner.likelihood(first.texts)
    assert [out.requires_grad for out in seen] == [False, True, True, True]
    nodes = {tuple(tokens[:end]) for tokens, _ in first.texts for end in range(1, len(tokens))}
    read = {node for node in nodes if len(node) >= first.texts[0].start}
    assert (seen[0].shape[1], seen[-1].shape[1]) == (len(nodes), len(read))


def test_training_learns_and_its_adapter_is_a_source(answers, tiny_folder, tmp_path):
    base = fetch_model(str(tiny_folder("llama")))
    ranks = adapter_ranks(np.array([0, 1, 0]), LayerTraining(), 0).query("layers == 'all'")
    tries = [tmp_path / f"{rate}/validation.tsv" for rate in (1e-6, 0.01)]
    for path in tries:
        trial, rate = Trial(base, answers, TEXT, OPTIONS), float(path.parent.name)
        write_table(trial.try_rate(ranks.query("seed == 0"), rate, SCHEDULE, path.parent), path)
    searched = trial.learner.weights
    scores = [Trial(base, answers, TEXT, OPTIONS).held_out_scores()]
    for seed in (0, 1):
        trial, own = Trial(base, answers, TEXT, OPTIONS), ranks[ranks["seed"] == seed]
        assert trial.train_at_best_rate(own, tries, SCHEDULE, tmp_path / "adapter") == 0.01
        assert all(map(torch.equal, trial.learner.weights, searched, strict=True)) == (seed == 0)
        scores.append(trial.held_out_scores())
    untrained, *trained = (own["accuracy"].mean() for own in scores)
    assert untrained < 0.75 < 0.95 < min(trained)

    adapter, tokens = fetch_model(str(tmp_path / "adapter")), trial.questions[0].texts[0].tokens
    [states] = last_token_states(load_model(adapter, device="cpu").network, [tokens])
    expected = trial.learner.model.model(torch.tensor([tokens])).last_hidden_state[0, -1]
    np.testing.assert_allclose(states.output[0], expected.detach(), atol=1e-4)
    with pytest.raises(InputError, match="it is an adapter"):
        Trial(adapter, answers, TEXT, OPTIONS)


def test_training_keeps_general_text_as_it_was(answers, tiny_folder):
    drifts = []
    for held in (TEXT["training"][0], [0]):  # a single token holds nothing
        trial = Trial(fetch_model(str(tiny_folder("llama"))), answers, TEXT, OPTIONS)
        trial.learner.add_adapter({1: 4, 2: 4}, 0)
        assert trial.learner.drift(held).item() == 0
        trial.learner.train(trial.split("training"), [held], 0.01, **SCHEDULE)
        drifts.append(trial.learner.drift(TEXT["training"][0]).item())
    assert drifts[0] < drifts[1] / 2


@pytest.mark.parametrize("drift, best", [([0, 0.05, 5], 1), ([0.3, 0.2, 5], 1), ([0, 0, 0], 2)])
def test_a_rate_that_harms_general_text_is_passed_over(drift, best):
    tried = pd.DataFrame({"loss": [0.7, 0.6, 0.1, np.nan], "drift": [*drift, 0]})
    assert best_rate(tried) == best


def test_a_training_that_harms_general_text_does_not_hold():
    row = simulation.trainings("true", 0)["layer_training"].set_index("layers").loc["weak"]
    harmed = row.mask(row.index.str.startswith("text_loss_rise"), 9)
    for own, finding in [(row, Finding.SHOWN), (harmed, Finding.REFUTED)]:
        evidence = SimpleNamespace(row=lambda *_, own=own, **__: own, require=lambda *_: None)
        assert claims.weak_training(evidence, True, 0.01, 0.2, 50, 3).finding == finding


def test_the_weak_layers_are_chosen_on_the_training_questions_alone():
    rng, rows, settings = np.random.default_rng(0), np.arange(160), LayerTraining(held_out=0.6)
    answers = pd.DataFrame(
        {"passage": rows // 8, "question": rows // 4, "label": rows % 2, "family": rows % 4}
    ).assign(rewrite=0, answer="a", text="a")

    def plan(layers):
        """Each answer's label shows at its own one of `layers`."""
        states = 5 + rng.normal(size=(160, 12, 8))
        states[rows, layers - 1] *= 2 * answers["label"].to_numpy()[:, None] - 1
        own = answers.groupby("question")
        questions = [Question.of(each, cosine_matrix(states[each.index])) for _, each in own]
        return plan_trainings(answers, questions, settings, 0)

    split = plan(np.ones(160, int))["answers"]
    assert split.groupby("split")["passage"].nunique().tolist() == [12, 6, 2]
    ranks = plan(np.where(split["split"] == "training", 4 + rows // 4 % 2 * 2, 11))["ranks"]
    layers = ranks.query("seed == 0").groupby("layers")["layer"].agg(list)
    assert layers[["weak", "early", "late"]].tolist() == [[4, 5, 6], [1, 2, 3], [10, 11, 12]]
    assert ranks.query("layers == 'random'").groupby("seed")["layer"].agg(tuple).nunique() > 10


def test_every_training_has_the_same_number_of_parameters(answers, tiny_folder):
    ranks, counts = adapter_ranks(np.array([0, 1, 0]), LayerTraining(), 0), set()
    for _, own in ranks.query("seed == 0").groupby("layers"):
        learner = Trial(fetch_model(str(tiny_folder("llama"))), answers, TEXT, OPTIONS).learner
        learner.add_adapter(own.set_index("layer")["rank"].to_dict(), 0)
        counts.add(sum(weight.numel() for weight in learner.weights))
    layers = ranks.groupby(["layers", "seed"])["layer"].first()
    assert set(layers["random"]) == {1, 3} and set(layers["weak"]) == {2}
    assert counts == {16 * (2 * 128 + 2 * 96 + 3 * 192)}
    with pytest.raises(InputError, match="The model has 30 layers"):
        adapter_ranks(np.ones(30), LayerTraining(rank=2), 0)


def test_where_only_seeds_differ_the_interval_is_students():
    means = [0.1, 0.2, 0.4]
    found = seeds_interval(np.tile(means, (10, 1)), np.arange(10), 0)
    assert found[1:] == pytest.approx(stats.ttest_1samp(means, 0).confidence_interval())


def test_the_table_and_the_figure_hold_the_paired_means():
    means = simulation.trained_scores("true", 0).groupby("layers")[["accuracy", "text_loss"]].mean()
    tables = simulation.trainings("true", 0)
    weak = tables["layer_training"].set_index("layers").loc["weak"]
    lead, rise = means.loc["weak"] - means.loc["random"], means.loc["weak"] - means.loc["none"]
    assert weak["over_random"] == pytest.approx(lead["accuracy"])
    assert weak["text_loss_rise"] == pytest.approx(rise["text_loss"])
    assert (weak["layer_list"], weak["questions"], weak["seeds"]) == ("3-4", 80, 3)
    figures.trained_layers(figure := Figure(), tables["trained_layers"].assign(model="m"))
    assert figure.axes[1].collections[1].get_offsets()[1].tolist() == [weak["over_random"], 1]


def test_each_training_is_a_job_and_none_runs_unasked(tmp_path):
    run = Project(tmp_path, {"models": {"m": {"source": "a/b"}}, "subspaces": {"data": "sample"}})
    assert "train_layers" not in run.plan()
    run.config["subspaces"]["train_layers"] = True
    assert run.plan().items() >= {("try_learning_rate", 15), ("train_layers", 15)}
