"""Rewrites by an open model on the engine."""

from functools import partial

import pytest
import transformers as hf
from pydantic import ValidationError

import tiny
from answerlens.cli.check import describe_run
from answerlens.errors import InputError
from answerlens.hub.models import fetch_model
from answerlens.studies import load_settings
from answerlens.subspaces.data.replies import read_replies
from answerlens.subspaces.measure.rewriting import write_replies
from answerlens.subspaces.settings import Augment
from project import Project

TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant:\n"


def test_replies_are_transformers_own_and_are_written_once(tmp_path):
    folder, replies = tiny.save_random_model(tmp_path / "chat", "llama"), tmp_path / "r.jsonl"
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    settings = Augment(
        model=str(folder), local=True, options={"max_tokens": 6}, replies=str(replies)
    )
    answers, copy = ["Fog.", "Паром опоздал."], tmp_path / "copy.jsonl"
    write = partial(write_replies, fetch_model(str(folder)), "cpu", path=copy)
    write(answers[:1], settings)
    write(answers, settings)
    assert len(replies.read_bytes().splitlines()) == 2
    model = hf.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    recorded = read_replies(copy, settings.model, settings.options)
    assert list(recorded) == [settings.prompt.format(answer=answer) for answer in answers]
    for prompt, reply in recorded.items():
        given = tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}], return_tensors="pt"
        )
        new = model.generate(**given, max_new_tokens=6, do_sample=False)[0, -6:]
        assert (reply.reply, reply.finish_reason) == (tokenizer.decode(new).strip(), "length")
    with pytest.raises(InputError, match="too few for a prompt"):
        write(answers, settings.model_copy(update={"options": {"max_tokens": 999}}))


@pytest.mark.parametrize(
    "keys",
    [{"base_url": "http://127.0.0.1:1"}, {"options": {"n": 2}}, {"options": {"max_tokens": "a"}}],
)
def test_keys_that_it_would_ignore_are_refused(keys):
    with pytest.raises(ValidationError, match=r"local|max_tokens"):
        Augment(model="a/b", local=True, **keys)


def test_it_is_a_model_job(tmp_path):
    own = {"data": "sample", "augment": {"model": "c/d", "local": True}}
    plan = Project(tmp_path, {"models": {"m": {"source": "a/b"}}, "subspaces": own}).plan()
    assert plan["write_rewrites"] == 1


@pytest.mark.parametrize(
    "rewriter, fault", [("base", "its tokenizer has none"), ("m", "give its `source`, base")]
)
def test_one_that_cannot_chat_is_refused_before_any_job(tmp_path, monkeypatch, rewriter, fault):
    monkeypatch.chdir(tmp_path)
    tiny.save_random_model(tmp_path / "base", "llama")
    own = {"data": "sample", "augment": {"model": rewriter, "local": True}}
    settings = load_settings({"run": "a", "models": {"m": {"source": "base"}}, "subspaces": own})
    with pytest.raises(InputError, match=f"subspaces.augment.model: .*{fault}"):
        list(describe_run(settings, cluster=False))
