"""PEFT adapters: their states, and their part in what made a result."""

import shutil
from dataclasses import replace

import pytest
import torch
from transformers import AutoTokenizer

import plain
import tiny
from answerlens.errors import InputError
from answerlens.hub.models import Checkpoint, fetch_model, model_files
from answerlens.lens.head import Head
from answerlens.lens.tuned import TunedLens
from answerlens.planning.provenance import Provenance, Recipe
from answerlens.planning.sizing import Size, fetched_size
from loaded import (
    TEXTS,
    adapt,
    change,
    error,
    import_peft,
    load,
    save_adapter,
    states,
)
from project import Project

KINDS = {
    "lora": {},
    "dora": {"use_dora": True},
    "ia3": {"kind": "IA3Config", "target_modules": None},
    "norms": {"kind": "LNTuningConfig", "target_modules": None},
    "whole layers": {"modules_to_save": ["lm_head", "norm"]},
    "a tied head": {"target_modules": ["lm_head", "v_proj"]},
    "tied embeddings": {"target_modules": ["embed_tokens"]},
    "some tokens": {"trainable_token_indices": [5, 14]},
}


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("base")
    return tiny.save_random_model(folder, "llama", tie_word_embeddings=True)


@pytest.fixture
def lora(base, tmp_path):
    return save_adapter(base, tmp_path / "lora")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("bfloat16", 5e-2)])
@pytest.mark.parametrize("kind", KINDS)
def test_states_and_logits_are_those_that_peft_gives(kind, dtype, tolerance, base, tmp_path):
    reference = adapt(plain.load(base), **KINDS[kind])
    reference.save_pretrained(tmp_path, save_embedding_layers=False)
    model = load(tmp_path, dtype=dtype)
    assert error(model, reference) < tolerance < error(model, plain.load(base))
    head, output = Head.of(model.network), torch.tensor(states(model)[0, -1])
    expected = reference(torch.tensor(TEXTS[:1])).logits[0, -1].detach()
    assert plain.relative_error(head.unembedding @ output, expected) < tolerance


def test_a_lora_on_experts_gives_what_peft_does(tmp_path):
    base = tiny.save_random_model(tmp_path / "base", "mixtral")
    experts = ["mlp.experts.gate_up_proj", "mlp.experts.down_proj"]
    reference = adapt(plain.load(base), target_modules=["q_proj"], target_parameters=experts)
    reference.save_pretrained(tmp_path / "lora")
    assert error(load(tmp_path / "lora"), reference) < 1e-4 < error(load(base), reference)


def test_a_trained_lora_gives_the_states_of_its_merged_model(real_models, tmp_path):
    source, peft = "HuggingFaceTB/SmolLM2-135M-Instruct", import_peft()
    texts = ["The capital city of Peru is Oslo.", "Water boils at forty degrees."]
    texts = AutoTokenizer.from_pretrained(source)(texts).input_ids
    torch.manual_seed(0)
    config = peft.LoraConfig(task_type="CAUSAL_LM", target_modules="all-linear")
    trained = peft.get_peft_model(plain.load(source), config)
    optimizer = torch.optim.Adam([w for w in trained.parameters() if w.requires_grad], lr=2e-3)
    for tokens in 2 * texts:
        trained(torch.tensor([tokens]), labels=torch.tensor([tokens])).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    trained.eval().save_pretrained(tmp_path)
    model = load(tmp_path)
    with trained.disable_adapter():
        assert error(model, trained, texts) > 0.1
    assert error(model, trained.merge_and_unload(), texts) < 1e-4


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_adapter_brings_its_own_tokens(base, tmp_path):
    tokenizer, grown = AutoTokenizer.from_pretrained(base), plain.load(base)
    tokenizer.add_tokens(["Zork"])
    grown.resize_token_embeddings(len(tokenizer))
    reference = adapt(grown, modules_to_save=["embed_tokens", "lm_head"])
    reference.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    model = load(tmp_path)
    texts = model.vocabulary.encode(["It is Zork"])
    assert texts[0][-1] == len(tokenizer) - 1
    assert error(model, reference, texts) < 1e-4
    assert states(load(tmp_path, random_seed=0), texts).any()


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"peft_type": "PROMPT_TUNING"}, "adds virtual tokens"),
        ({"task_type": "SEQ_CLS"}, "trained for SEQ_CLS"),
        ({"alora_invocation_tokens": [5]}, "invocation tokens"),
        ({"base_model_name_or_path": None}, "names no `base_model_name_or_path`"),
        ({"base_model_name_or_path": "/gone"}, "is an adapter for /gone: no such folder"),
        ({"peft_type": "NEW"}, "does not fit its base: 'NEW'"),
        ({"r": 4}, "does not fit its base: .*size mismatch"),
        ({"target_modules": ["q_proj"]}, "does not fit its base: there is no place for"),
        ({"target_modules": ".*(proj|lm_head)"}, "does not fit its base: there is no value for"),
    ],
)
def test_an_adapter_that_cannot_be_right_is_refused(keys, reason, lora):
    change(lora / "adapter_config.json", **keys)
    with pytest.raises(InputError, match=reason):
        load(lora)


def test_a_lens_is_for_one_adapter(base, lora, tmp_path):
    """Their unembeddings are the same."""
    other = save_adapter(base, tmp_path / "other", scale=0.1)
    checkpoints = [fetch_model(str(folder)) for folder in (base, lora, other)]
    head = Head.of(load(base).network)
    lens = TunedLens([torch.eye(64)] * 3, torch.zeros(3, 64))
    for made_for in checkpoints:
        lens.save(tmp_path / "lens", made_for, head)
        TunedLens.load(tmp_path / "lens", made_for, head)
        for wrong in set(checkpoints) - {made_for}:
            with pytest.raises(InputError, match="the adapters differ"):
                TunedLens.load(tmp_path / "lens", wrong, head)


def test_an_adapter_has_the_size_of_its_base(base, lora, tmp_path):
    fetch_model(str(lora)).save(tmp_path / "record.json")
    assert fetched_size(tmp_path / "record.json") == Size(3, 64, 1200, "float32")


@pytest.mark.parametrize("local", [True, False])
def test_another_commit_of_the_base_is_another_model(local, lora, tmp_path):
    provenance, path = Provenance(tmp_path), tmp_path / "models/m/checkpoint.json"
    change(lora / "adapter_config.json", base_model_name_or_path="lab/base")
    sources = [(file.name, provenance.digest(file)) for file in model_files(lora)] * local
    recipe = Recipe(rule="fetch_model", params={}, device=None, inputs={}, sources=sources)
    adapter, digests = Checkpoint("m", "local" if local else "abc", str(lora)), set()
    first, second = (replace(adapter, base=Checkpoint("lab/base", at, "")) for at in "12")
    for checkpoint in (first, second):
        checkpoint.save(path)
        provenance.note(path, recipe, [])
        provenance.require_weights("m", checkpoint)
        digests.add(provenance.digest(path))
    assert len(digests) == 2
    if local:
        with pytest.raises(InputError, match="not the weights"):
            provenance.require_weights("m", first)


def test_a_run_follows_the_content_of_the_adapter_and_its_base(base, tmp_path):
    config = {"models": {"m": {"source": "./lora"}}, "recall": {"data": "facts.json"}}
    project, head = Project(tmp_path / "here", config), "models/m/head.safetensors"
    shutil.copytree(base, project.folder / "base")
    adapter = save_adapter(base, project.folder / "lora") / "adapter_config.json"
    change(adapter, base_model_name_or_path="./base")
    project.run(head, cores=1)

    moved = project.copy(tmp_path / "there")
    shutil.rmtree(project.folder)
    assert "Nothing to be done" in moved.run(head, cores=1)
    recorded = Checkpoint.load(moved.results / "models/m/checkpoint.json")
    assert recorded.base.folder == str(moved.folder / "base")
    Provenance(moved.results).require_weights("m", recorded)

    change(moved.folder / "base/config.json", rms_norm_eps=0.1)
    assert moved.plan(head) == {"fetch_model": 1, "save_head": 1}
    with pytest.raises(InputError, match="not the weights"):
        Provenance(moved.results).require_weights("m", recorded)
