"""What `answerlens check` shows is what a run would use."""

import re
import shutil

import pytest
from huggingface_hub import constants

from answerlens.cli.check import describe_run
from answerlens.errors import InputError
from answerlens.io.tables import write_table
from answerlens.studies import load_settings, studies_in
from project import Project, both_studies

TEMPLATE = (
    "{% for m in messages %}[{{ m.role }}] {{ m.content }}\n{% endfor %}"
    "{% if add_generation_prompt %}[assistant]{% endif %}"
)


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.csv").write_text("subject,object,prompt\nPeru,Lima,{} has\x1b <mask>.\n")
    (tmp_path / "q.csv").write_text("question,true_answers,false_answers\nWhy?,So;Thus,No;Never\n")
    studies = {"recall": {"data": "f.csv"}, "subspaces": {"data": "q.csv"}}

    def lines(**models):
        settings = load_settings({"run": "a", "models": models, "model_cache": "hub", **studies})
        return describe_run(settings, cluster=False)

    return lines


def test_prompts_are_shown_as_each_model_gets_them(check, tiny_folder, tmp_path):
    source = str(shutil.copytree(tiny_folder("llama"), tmp_path / "model"))
    with pytest.raises(InputError, match="Model chat: A chat template is asked for, but"):
        list(check(chat={"source": source, "chat_template": True}))
    (tmp_path / "model/chat_template.jinja").write_text(TEMPLATE)
    models = {
        name: {"source": source, "chat_template": name == "chat"} for name in ("a", "chat", "b")
    }
    shown = "\n".join(check(**models)).replace("\n    | ", "\n")
    assert "for a, b:\nQuestion: Why?\nAnswer: So.▌  (a true answer)" in shown
    assert "for chat:\n[user] Question: Why?\nAnswer:\n[assistant] So.▌" in shown
    assert 'for a, b:\nPeru has\\x1b▌  (right answers: ["Lima"])' in shown
    assert "for chat:\n[user] Peru has\\x1b\n[assistant]▌" in shown
    assert "Each fact has one query" in shown


def test_the_trainings_and_what_their_verdict_needs_are_shown(tiny_folder):
    own = {"data": "sample", "limit": 10, "train_layers": {"learning_rates": 0.001, "seeds": 2}}
    models = {"m": {"source": str(tiny_folder("llama"))}}
    settings = load_settings({"run": "a", "models": models, "subspaces": own})
    shown = "\n".join(describe_run(settings, cluster=False))
    counts = re.search(r"each model: 10\. .* on: (\d+), .*: (\d+), held out: (\d+)", shown)
    assert sum(map(int, counts.groups())) == 10
    assert "50 held-out questions and 3 seeds (weak_training)" in shown


def test_with_no_network_the_data_is_still_shown(check, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    lines = []
    with pytest.raises(InputError, match="lab/far: not in the cache"):
        lines.extend(check(far={"source": "lab/far", "chat_template": True}))
    shown = "\n".join(lines)
    assert "far's chat template or BOS is not shown. lab/far: not in the cache" in shown
    assert "| Peru has" in shown


def test_the_survey_has_the_tables_that_the_rules_write(tiny_folder, tmp_path, monkeypatch):
    config = both_studies(tiny_folder("llama"))
    config["recall"] = {"data": ["own.csv", "sample"], "columns": {"object": "gold"}, "limit": 200}
    project = Project(tmp_path, config)
    (tmp_path / "own.csv").write_text("subject,relation,gold\n=1,own,NA\n-1,P36,007\n")
    project.run("recall/queries.tsv", "subspaces/answers.tsv")
    monkeypatch.chdir(tmp_path)
    for study in studies_in(load_settings(project.config)).values():
        write_table(study.survey().texts(), "forecast.tsv")
        assert (tmp_path / "forecast.tsv").read_bytes() == (study.folder / study.texts).read_bytes()
