"""What the qa study observes of an answer, against plain transformers."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import plain
from answerlens.engine.loading import load_model
from answerlens.engine.tokenizing import load_vocabulary
from answerlens.errors import InputError
from answerlens.grading.languages import load_language
from answerlens.hub.models import fetch_model
from answerlens.lens.head import Head
from answerlens.qa.data.prompts import Question
from answerlens.qa.detection.inputs import features, plain_view
from answerlens.qa.measure.answering import FOLLOW_UP, Answerer, store_answers
from answerlens.qa.measure.passes import answer_ends, encode_answers
from answerlens.qa.measure.sampling import sample_answers
from answerlens.qa.measure.stored import Observed
from second_device import pretending

STEPS = 9
QUESTIONS = [
    Question(f"The capital of {country} is", passage)
    for country in ("France", "Japan", "Italy", "Spain", "Peru")
    for passage in ("", "Tokyo is a city.")
]


@pytest.fixture(scope="module", params=["taught", "random"])
def folder(request, taught_folder, tiny_folder):
    """The first ends its answers. The second never does, and spells them with unusual tokens."""
    return taught_folder if request.param == "taught" else tiny_folder("llama")


@pytest.fixture(scope="module")
def answerer(folder):
    model = load_model(fetch_model(str(folder)), chat=None, device="cpu")
    return Answerer(model, Head.of(model.network), load_language("en"), 200, in_use=True)


def test_answers_and_baselines_are_those_of_plain_generation(answerer, folder):
    model, vocabulary = plain.load(folder), answerer.model.vocabulary
    ends, encode = answer_ends(vocabulary), vocabulary.tokenizer.encode
    for question, answer in zip(QUESTIONS, answerer.write(QUESTIONS, STEPS, True), strict=True):
        tokens, chances = encode(f"Question: {question.prompt}\nAnswer:").ids, []
        start = len(tokens)
        for _ in range(STEPS):
            probabilities = torch.tensor(plain.states(model, tokens)[2]).softmax(-1)
            if (token := int(probabilities.argmax())) in ends:
                break
            tokens.append(token)
            chances.append(float(probabilities.max()))
        assert answer.text == vocabulary.continuation(tokens[start:]).strip()
        logits = plain.states(model, tokens + encode(FOLLOW_UP).ids)[2]
        true, false = (vocabulary.first_token("", w, reply="is") for w in ("True", "False"))
        expected = {"cut_short": int(len(chances) == STEPS), "p_true": logits[false] - logits[true]}
        if answer.text:
            expected["sequence_probability"] = -np.log(chances).sum()
            expected["lowest_probability"] = -np.log(min(chances))
        found = {name: answer.baselines[name] for name in expected}
        assert found == pytest.approx(expected, abs=1e-3)


def test_reading_an_answer_observes_what_writing_it_did(answerer):
    written = answerer.write(QUESTIONS, STEPS, p_true=True)
    read = answerer.read(QUESTIONS, [answer.text for answer in written])
    assert_alike(written, read)


def assert_alike(answers, others):
    assert sum(len(answer.claims) for answer in answers) >= 5
    for first, second in zip(answers, others, strict=True):
        assert (first.text, first.claims) == (second.text, second.claims)
        if first.claims:
            ours, theirs = features(first.observed), features(second.observed)
            np.testing.assert_allclose(ours, theirs, atol=1e-2)


def test_states_and_curves_are_read_at_the_span(answerer, folder):
    vocabulary, question = answerer.model.vocabulary, Question("What is the capital of Peru?")
    given = ([question], ["The capital is Tokyo, of Peru."])
    [answer], [in_use] = replace(answerer, in_use=False).read(*given), answerer.read(*given)
    np.testing.assert_allclose(features(in_use.observed), features(answer.observed), atol=1e-4)
    (prompt, before), (_, whole) = encode_answers(
        vocabulary, [question.prompt] * 2, ["The capital is", answer.text]
    )
    model = plain.load(folder)
    for view, tokens in {"question": prompt, "end": prompt + whole}.items():
        state = plain.states(model, tokens)[0][4]  # after two of the three blocks
        state /= np.sqrt(np.mean(state**2))
        np.testing.assert_allclose(plain_view(answer.observed, view)[0], state, atol=1e-2)
    expected = torch.tensor(plain.states(model, prompt + before)[2]).softmax(-1)[whole[len(before)]]
    assert answer.part(answer.span) == "Tokyo"
    assert answer.observed["curves/prob"][0, -1] == pytest.approx(float(expected), rel=1e-3)


@pytest.mark.parametrize("kind", ["cuda", "mps"])
def test_another_device_observes_the_same(kind, answerer, folder):
    expected = answerer.write(QUESTIONS, STEPS, p_true=True)
    with pretending(kind):
        model = load_model(fetch_model(str(folder)), chat=None)
        other = replace(answerer, model=model, head=Head.of(model.network))
        found = other.write(QUESTIONS, STEPS, p_true=True)
        assert len(sample_answers(model, QUESTIONS[:1], pd.Index([0]), 2, 3, 0, 99)) == 2
    assert model.provenance["device"] == kind
    assert_alike(expected, found)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_observes_nearly_the_same(dtype, answerer, folder):
    model = load_model(fetch_model(str(folder)), chat=None, dtype=dtype, device="cpu")
    half = replace(answerer, model=model, head=Head.of(model.network))
    ours, exact = (each.read(QUESTIONS[:1], ["It is Paris."])[0] for each in (half, answerer))
    assert plain.relative_error(features(ours.observed), features(exact.observed)) < 0.05
    written = half.write(QUESTIONS, STEPS, p_true=True)
    assert all(np.isfinite(features(each.observed)).all() for each in written if each.claims)


def test_empty_answers_and_empty_shards_store_nothing(answerer, tmp_path):
    answers = answerer.read(QUESTIONS[:3], ["", "Paris", ""])
    shards = {"0.h5": (answers, [4, 5, 6]), "1.h5": (answerer.write([], STEPS, True), [])}
    for name, (own, rows) in shards.items():
        table = store_answers(own, pd.Index(rows, int), tmp_path / name, {"model": "m"})
        assert table["row"].tolist() == rows
    assert Observed.load([tmp_path / name for name in shards]).rows.tolist() == [5]


def test_a_prompt_that_leaves_no_room_is_named(answerer):
    with pytest.raises(InputError, match=r"ends in .*Which\?.* Shorten it"):
        answerer.write([Question("Which?", "word " * 2000)], STEPS, p_true=False)


def test_samples_follow_the_models_distribution_in_any_batch(answerer, folder):
    def sample(batch_tokens):
        made = sample_answers(answerer.model, QUESTIONS[:1], pd.Index([7]), 400, 1, 0, batch_tokens)
        return made["generation"]

    vocabulary, texts = answerer.model.vocabulary, sample(8192)
    assert (texts == sample(100)).mean() > 0.99  # rounding may move a draw to the next token
    logits = plain.states(plain.load(folder), vocabulary.encode([QUESTIONS[0].prompt])[0])[2]
    chances = pd.Series(torch.tensor(logits).softmax(-1))
    by_text = chances.groupby(lambda token: vocabulary.continuation([token]).strip()).sum()
    assert (texts == by_text.idxmax()).mean() == pytest.approx(by_text.max(), abs=0.08)


def test_a_chat_template_is_used_where_there_is_one(tiny_folder, tmp_path):
    folder = shutil.copytree(tiny_folder("llama"), tmp_path / "chat")
    template = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}"
    (folder / "chat_template.jinja").write_text(
        template + "{{ '[assistant]' * add_generation_prompt }}"
    )
    assert load_vocabulary(folder, chat=None).chat == ["[user]", "[assistant]"]
    assert load_vocabulary(tiny_folder("llama"), chat=None).chat == ["Question: ", "\nAnswer:"]
