"""A chat template's thinking mode is off, by whichever switch it has. These are made up."""

import json

import pytest

import tiny
from answerlens.engine.tokenizing import load_vocabulary
from answerlens.errors import InputError


def template(prompt="", reply="", start="", content="m.content"):
    """`prompt` follows the assistant's name where it is to speak, and `reply` where it has."""
    return (
        start + "{% for m in messages %}[{{ m.role }}]{% if m.role == 'assistant' %}" + reply
        + "{% endif %}{{ " + content + " }}<end>{% endfor %}"
        + "{% if add_generation_prompt %}[assistant]" + prompt + "{% endif %}"
    )  # fmt: skip


def unless(off):
    return template("{{ '</think>' if " + off + " else '<think>!' }}")


EFFORTS = (
    "{% if reasoning_effort | default('high') not in ['none', 'high'] %}"
    "{{ raise_exception('unknown effort') }}{% endif %}"
)
PARTS = "m.content | selectattr('type', 'eq', 'text') | map(attribute='text') | join"
CASES = {
    "no thinking mode": (template(), ""),
    "a space before replies": (template(reply=" "), ""),
    "enable_thinking": (unless("enable_thinking is false"), "</think>"),
    "thinking": (unless("thinking is false"), "</think>"),
    "thinking_budget": (unless("thinking_budget == 0"), "</think>"),
    "reasoning_effort": (EFFORTS + unless("reasoning_effort == 'none'"), "</think>"),
    "its own word for no effort": (unless("reasoning_effort == 'no_think'"), "</think>"),
    "always opened": (template("{{ '<think>\\n' }}"), "<think>\n\n</think>\n\n"),
    "opened with another name": (template("<lab:think>"), "<lab:think></lab:think>"),
    "empty in replies": (template("<think>", "<think> </think> "), "<think> </think> "),
    "channels": (template("{{ '' }}", "[channel]final[text]"), "[channel]final[text]"),
    "only parts": (template(content=PARTS), ""),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny.save_random_model(tmp_path_factory.mktemp("chat"), "llama")


def framed(folder):
    vocabulary = load_vocabulary(folder, chat=True)
    return vocabulary.tokenizer.decode(vocabulary.encode(["Why?"])[0], skip_special_tokens=False)


@pytest.mark.parametrize("case", CASES)
def test_the_next_token_is_the_answers_first(case, folder):
    text, ending = CASES[case]
    (folder / "chat_template.jinja").write_text(text)
    assert framed(folder) == "[user]Why?<end>[assistant]" + ending


def test_a_processors_template_serves_a_tokenizer_without_one(tmp_path):
    tiny.save_random_model(tmp_path, "llama")
    (tmp_path / "chat_template.json").write_text(json.dumps({"chat_template": template("!")}))
    assert framed(tmp_path) == "[user]Why?<end>[assistant]!"


def test_a_template_that_fails_is_reported(folder):
    (folder / "chat_template.jinja").write_text("{{ raise_exception('It wants a system') }}")
    with pytest.raises(InputError, match="Its chat template fails: It wants a system"):
        framed(folder)
