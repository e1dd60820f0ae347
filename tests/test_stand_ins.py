"""What the papers' seven models have and SmolLM2 lacks, on tiny stand-ins."""

import json
import shutil
from functools import partial

import h5py
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from sentencepiece import SentencePieceProcessor
from transformers import AutoTokenizer

import plain
import tiny
from answerlens.engine.loading import load_model
from answerlens.hub.models import fetch_model
from answerlens.recall.data.facts import Fact
from answerlens.recall.data.grading import QueryGrader, grade_answers
from answerlens.recall.data.pairs import pair_queries
from answerlens.recall.data.queries import build_queries
from answerlens.recall.measure.generate import generate_answers
from answerlens.recall.settings import ANSWER_TOKENS, Grading
from answerlens.subspaces.measure.dump import dump_states
from sentencepiece_tokenizer import save_sentencepiece_tokenizer

PASSAGE = "The mill stood by the river from 1984. Мельница стояла у реки.\nAnswer: "
ANSWERS = pd.DataFrame(
    {"question": "q", "answer": answer, "text": PASSAGE + answer}
    for answer in ("By the river.", "By the road, near Ω.", "У реки.")
)
# By subject: the object, and its first piece. Only "Paris" has one that includes the space.
OBJECTS = {"France": ("Paris", "▁Paris"), "Peru": ("1984", "1"), "Chad": ("Ωmega", "<0xCE>")}
RELATIONS = {"R": {"name": "code", "templates": ["The code of {subject} is", "{subject} goes by"]}}
FACTS = [Fact("R", subject, [name]) for subject, (name, _) in OBJECTS.items()]
QUERIES = build_queries(FACTS, RELATIONS)


def save_model(folder, family, **options):
    texts = [PASSAGE, *QUERIES["prompt"], "Paris or nothing"] * 2
    save_tokenizer = partial(save_sentencepiece_tokenizer, texts=texts, **options)
    return tiny.save_random_model(folder, family, save_tokenizer)


def load(folder, dtype=None):
    return load_model(fetch_model(str(folder)), dtype=dtype, device="cpu")


def to_bin_files(folder, parts):
    """In float16, as the checkpoints of 2022 and 2023 are."""
    weights = load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    numbered = [f"pytorch_model-{part + 1:05}-of-{parts:05}.bin" for part in range(parts)]
    files = numbered if parts > 1 else ["pytorch_model.bin"]
    places = {name: files[index % parts] for index, name in enumerate(weights)}
    for file in files:
        own = {name: weights[name].half() for name in weights if places[name] == file}
        torch.save(own, folder / file)
    if parts > 1:
        index = {"metadata": {}, "weight_map": places}
        (folder / "pytorch_model.bin.index.json").write_text(json.dumps(index))


def check_both_studies(model, reference, folder, tolerance):
    """Each study's stored states against plain transformers. Returns the generations."""
    dump_states(model, ANSWERS, folder / "subspaces.h5")
    made = generate_answers(model, QUERIES, folder / "recall.h5")
    for study, texts in [("subspaces", ANSWERS["text"]), ("recall", QUERIES["prompt"])]:
        encoded = model.vocabulary.encode(list(texts))
        with h5py.File(folder / f"{study}.h5") as file:
            assert file["residual"].dtype == model.provenance["precision"]
            assert set(file["row"]) == set(texts.index)
            for index, (row, step) in enumerate(zip(file["row"], file["step"], strict=True)):
                tokens = encoded[row] + [int(token) for token in made["tokens"][row].split()[:step]]
                residual, output, _ = plain.states(reference, tokens)
                assert plain.relative_error(file["residual"][index], residual) < tolerance
                assert plain.relative_error(file["output"][index], output) < tolerance
    return made


@pytest.mark.parametrize("model_file_only", [False, True])
def test_sentencepiece_gives_one_bos_and_needs_no_pad_token(model_file_only, tmp_path):
    folder = save_model(tmp_path, "llama", model_file_only=model_file_only)
    assert AutoTokenizer.from_pretrained(folder).pad_token is None
    pieces = SentencePieceProcessor(model_file=str(folder / "tokenizer.model"))
    texts = [*ANSWERS["text"], *QUERIES["prompt"]]
    for add_bos in (False, True):
        model = load_model(fetch_model(str(folder)), add_bos=add_bos, device="cpu")
        assert model.vocabulary.encode(texts) == pieces.encode(texts, add_bos=True)
    check_both_studies(model, plain.load(folder), tmp_path, 1e-4)


@pytest.mark.parametrize("model_file_only", [False, True])
def test_suc_and_fail_are_the_objects_first_real_piece(model_file_only, tmp_path):
    folder = save_model(tmp_path, "llama", model_file_only=model_file_only)
    said = [
        query.object if query.template.startswith("The") else "nothing"
        for query in QUERIES.itertuples()
    ]
    tiny.teach(folder, [f"{a} {b}." for a, b in zip(QUERIES["prompt"], said, strict=True)], 250)
    model = load(folder)
    made = generate_answers(model, QUERIES, tmp_path / "states.h5")
    answers = grade_answers(QUERIES, [made], QueryGrader(Grading(), {}), model.vocabulary)
    pairs = pair_queries(answers, model.vocabulary, seed=0)

    piece = model.vocabulary.tokenizer.id_to_token
    for kind in ("suc", "fail"):
        assert list(pairs[kind].map(piece)) == [first for _, first in OBJECTS.values()]
    # The model did say a bare space first, and the states are those that follow it.
    assert list(answers["first_token"][pairs["correct_row"]].map(piece)) == ["▁Paris", "▁", "▁"]
    assert list(pairs["step"]) == [0, 1, 1]
    check_both_studies(model, plain.load(folder), tmp_path, 1e-4)


@pytest.mark.parametrize("family", ["llama", "mistral", "opt", "gpt_neox"])
def test_float16_is_computed_and_stored(family, tiny_folder, tmp_path):
    model = load(tiny_folder(family), "float16")
    assert (model.network.dtype, model.provenance["precision"]) == (torch.float16, "float16")
    check_both_studies(model, plain.load(tiny_folder(family)), tmp_path, 1e-2)


def test_a_sliding_window_shorter_than_the_text_is_kept(tmp_path):
    folder = save_model(tmp_path, "mistral")
    model, reference = load(folder), plain.load(folder)
    made = check_both_studies(model, reference, tmp_path, 1e-4)
    prompts = model.vocabulary.encode(list(QUERIES["prompt"]))
    for prompt, tokens in zip(prompts, made["tokens"], strict=True):
        expected = plain.generate(reference, prompt, ANSWER_TOKENS, model.vocabulary.ends)
        assert list(map(int, tokens.split())) == expected

    # The check above means something only if the window matters to these texts.
    reference.config.sliding_window = None
    with pytest.raises(AssertionError):
        check_both_studies(model, reference, tmp_path, 1e-2)


@pytest.mark.parametrize(("family", "parts"), [("llama", 2), ("opt", 2), ("gpt_neox", 1)])
def test_weights_load_from_bin_files(family, parts, tiny_folder, tmp_path):
    folder = shutil.copytree(tiny_folder(family), tmp_path / "model")
    to_bin_files(folder, parts)
    reference = plain.load(tiny_folder(family))
    for weight in reference.parameters():
        weight.copy_(weight.half())
    check_both_studies(load(folder), reference, tmp_path, 1e-4)
