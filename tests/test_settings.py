"""The configuration, and the docs that must keep up with the project."""

import re

import pytest

from answerlens.errors import InputError
from answerlens.io.files import read_yaml
from answerlens.io.shipped import ROOT
from answerlens.recall.study import Recall
from answerlens.reference import reference
from answerlens.studies import load_settings

LEAST = "run: a\nmodels:\n  m: {source: a/b}\n"


def test_the_reference_has_not_drifted():
    assert (ROOT / "config/README.md").read_text() == reference()


def test_links_in_the_docs_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "results/README.md"]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)


@pytest.mark.parametrize(
    "text, message",
    [
        (LEAST, "nothing to run"),
        (LEAST + "Recall: {data: x}", "unknown key 'Recall'; the nearest known one is 'recall'"),
        (LEAST + "recall: {data: x, models: [n]}", "recall.models: unknown model 'n'"),
        (LEAST + "recall: {data: x, limit: 0}", "recall.limit: .*greater than 0"),
        (LEAST + "subspaces: {data: x, augment: {max_tokens: 9}}", "known ones are .*options"),
        (LEAST + "recall:\n", "nothing to run"),
        (LEAST + "run: b", "line 4: .*'run' appears twice"),
        (LEAST + "recall:\n\tdata: x", "line 5: not valid YAML"),
        (LEAST + "subspaces: {data: x, prompt: '{answer}?'}", "subspaces.prompt: it must end in"),
        (LEAST + "subspaces: {data: x, prompt: '{text}{answer}'}", "{text} is not a slot"),
        (LEAST + "subspaces: {data: x, augment: {model: w, prompt: Reword}}", "lacks {answer}"),
        (LEAST + "subspaces: {data: x, augment: {model: w, options: {stream: 1}}}", "set stream"),
        (LEAST.replace("run: a", "run: ../a") + "recall: {data: x}", "run: '../a' cannot name"),
    ],
)
def test_a_faulty_configuration_names_the_key_or_line(text, message, tmp_path):
    (tmp_path / "my.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_settings(read_yaml(tmp_path / "my.yaml"), "my.yaml")


def test_an_answer_gets_more_tokens_in_a_chat_template():
    models = {"bare": {"source": "a/b"}, "chat": {"source": "a/b", "chat_template": True}}
    for given, expected in [(None, [10, 32]), (5, [5, 5])]:
        recall = {"data": "x", "answer_tokens": given}
        settings = load_settings({"run": "a", "models": models, "recall": recall})
        assert list(map(Recall(settings).answer_tokens, models)) == expected
