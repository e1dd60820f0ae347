"""Whatever happens to a project's files, a rerun equals a fresh run and repeats no model work."""

import json
import os
import random
import shutil

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import project
from answerlens.planning import contents
from answerlens.planning.contents import Contents

TARGET = "recall/tiny/generations/0.tsv"
LONG_AGO = (10**9, 10**9)
COUNTRIES = ["Peru", "Chad", "Norway", "Japan", "Egypt", "Spain", "Kenya", "Chile"]


class Edited(project.Project):
    """A recall run on a model's folder and a facts.csv, with the things that users do to one."""

    def __init__(self, folder, weights, seed=0):
        recall = {"data": "facts.csv", "answer_tokens": 3}
        super().__init__(folder, {"models": {"tiny": {"source": "model"}}, "recall": recall})
        shutil.copytree(weights, folder / "model")
        self.random, self.subjects, self.edits = random.Random(seed), COUNTRIES[:3], 0
        self.object = "Lima"
        self.write_facts()

    @property
    def weights(self):
        return self.folder / self.config["models"]["tiny"]["source"] / "model.safetensors"

    @property
    def state(self):
        """All that the generations depend on."""
        return self.subjects, self.weights.read_bytes(), self.config["recall"]["answer_tokens"]

    def write_facts(self, separator=","):
        rows = [
            ("subject", "relation", "object"),
            *((s, "P36", self.object) for s in self.subjects),
        ]
        path = self.folder / self.config["recall"]["data"]
        path.write_text("".join(separator.join(row) + "\n" for row in rows))
        os.utime(path, LONG_AGO)

    def fresh_name(self, stem):
        self.edits += 1
        return f"{stem}{self.edits}"

    def replace_facts(self):
        others = [name for name in COUNTRIES if name not in self.subjects]
        self.subjects = [*self.subjects[1:], self.random.choice(others)]
        self.write_facts()

    def replace_weights(self):
        tensors = load_file(self.weights)
        tensors["lm_head.weight"] = tensors["lm_head.weight"].roll(1, 0)
        save_file(tensors, self.weights, {"format": "pt"})
        os.utime(self.weights, LONG_AGO)

    def change_answer_tokens(self):
        self.config["recall"]["answer_tokens"] = self.config["recall"]["answer_tokens"] % 4 + 1

    def copy_project(self):
        self.folder = shutil.copytree(self.folder, self.folder.with_name(self.fresh_name("copy")))

    def copy_without_dates(self):
        target = self.folder.with_name(self.fresh_name("copy"))
        self.folder = shutil.copytree(self.folder, target, copy_function=shutil.copyfile)

    def rename_run(self):
        old, self.config["run"] = self.results, self.fresh_name("run")
        old.rename(self.results)

    def move_model(self):
        old, self.config["models"]["tiny"]["source"] = self.weights, self.fresh_name("model")
        old.parent.rename(self.weights.parent)

    def move_facts(self):
        old, self.config["recall"]["data"] = (
            self.config["recall"]["data"],
            self.fresh_name("f") + ".csv",
        )
        (self.folder / old).rename(self.folder / self.config["recall"]["data"])

    def save_facts_another_way(self):
        self.write_facts(self.random.choice(",;"))

    def delete_snakemakes_folder(self):
        shutil.rmtree(self.folder / ".snakemake", ignore_errors=True)

    def scramble_dates(self):
        for path in sorted(self.folder.rglob("*")):
            os.utime(path, (self.random.randrange(10**9, 4 * 10**9),) * 2)

    def correct_the_objects(self):
        self.object = self.fresh_name("City ")
        self.write_facts()

    def add_a_readme(self):
        self.weights.with_name("README.md").write_text(self.fresh_name("Edition "))

    def rerun(self):
        """Holds the run to plain transformers, and returns whether the model worked."""
        worked = "generate_answers" in project.job_counts(self.run(TARGET))
        tokenizer = transformers.AutoTokenizer.from_pretrained(self.weights.parent)
        model = transformers.AutoModelForCausalLM.from_pretrained(self.weights.parent)
        queries = self.table("recall/queries.tsv")
        assert set(queries["subject"]) == set(self.subjects)
        for prompt, made in zip(queries["prompt"], self.table(TARGET)["tokens"], strict=True):
            ids = torch.tensor([tokenizer(prompt).input_ids])
            plain = model.generate(ids, max_new_tokens=self.state[2], do_sample=False)
            assert made == " ".join(map(str, plain[0, ids.shape[1] :].tolist()))
        return worked


CHANGES = [Edited.replace_facts, Edited.replace_weights, Edited.change_answer_tokens]
HARMLESS = [
    *(Edited.copy_project, Edited.copy_without_dates, Edited.rename_run, Edited.move_model),
    *(Edited.move_facts, Edited.save_facts_another_way, Edited.delete_snakemakes_folder),
    *(Edited.scramble_dates, Edited.add_a_readme, Edited.correct_the_objects),
]


def test_a_change_is_seen_though_dates_and_places_hide_it(tmp_path, taught_folder):
    run = Edited(tmp_path / "project", taught_folder)
    assert run.rerun()
    for edits in [
        [run.replace_facts],
        [run.replace_weights],
        [run.copy_project, run.replace_weights],
        [run.rename_run, run.change_answer_tokens],
        [run.delete_snakemakes_folder, run.change_answer_tokens],
    ]:
        for edit in edits:
            edit()
        assert run.rerun(), edits


def test_any_mix_of_edits_repeats_just_the_work_that_it_must(tmp_path, taught_folder):
    run = Edited(tmp_path / "project", taught_folder, int(os.environ.get("ANSWERLENS_SEED", 0)))
    assert run.rerun()
    harmless = run.random.sample(HARMLESS * 2, 2 * len(HARMLESS))
    for turn in range(6):
        before = run.state
        edits = harmless[turn::6] + run.random.sample(CHANGES, 1 if turn % 3 == 1 else 0)
        for edit in run.random.sample(edits, len(edits)):
            edit(run)
        assert run.rerun() == (run.state != before), edits


def test_a_dry_run_says_why_and_writes_nothing(copied):
    def files():
        return {path: path.stat().st_mtime_ns for path in copied.results.rglob("*")}

    before = files()
    copied.config["recall"]["answer_tokens"] = 4
    output = copied.run("--dry-run")
    assert "reason: Changed: steps" in output
    assert "--rerun-triggers" not in output
    assert files() == before


def test_a_damaged_result_is_made_again_and_an_edited_table_is_kept(copied, finished):
    vectors, answers = "recall/tiny/vectors.h5", copied.results / "subspaces/tables/peaks.tsv"
    os.truncate(copied.results / vectors, 1000)
    answers.write_text(edited := answers.read_text().replace("tiny", "mine"))
    output = copied.run(vectors, "subspaces/tables/peaks.tsv")
    assert (copied.results / vectors).read_bytes() == (finished.results / vectors).read_bytes()
    assert "peaks.tsv was edited" in output
    assert answers.read_text() == edited


def test_shards_keep_to_the_kind_of_device_that_made_the_others(copied):
    for path in copied.results.glob("provenance/*.json"):
        path.write_text(path.read_text().replace('"device": "cpu"', '"device": "cuda"'))
    assert copied.plan()["generate_answers"] == 2
    copied.config["device"] = "auto"
    (copied.results / TARGET).unlink()
    output = copied.run(TARGET, "--dry-run")
    assert project.job_counts(output)["generate_answers"] == 1
    assert "device=cuda" in output


@pytest.fixture
def large(tmp_path):
    path = tmp_path / "weights"
    path.write_bytes(random.Random(0).randbytes(contents.LARGE_BYTES))
    return path


def test_a_large_file_is_read_once_and_again_after_any_write(large, tmp_path, monkeypatch):
    first = Contents(tmp_path / "memory.json", quick=False)
    digest = first.digest(large)
    first.save()
    with monkeypatch.context() as patch:
        patch.delattr(contents, "whole_digest")
        assert Contents(first.memory, quick=False).digest(large) == digest
        copy = shutil.copy2(large, tmp_path / "copy")
        quick = Contents(first.memory, quick=True)
        assert (quick.digest(copy), quick.assumed) == (digest, {copy})

    dates = large.stat()
    with large.open("r+b") as file:
        file.seek(contents.BLOCK_BYTES + 1)  # between two sampled blocks
        file.write(b"changed")
    os.utime(large, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    assert Contents(first.memory, quick=False).digest(large) != digest


def test_a_record_names_what_made_a_result_and_no_place(finished):
    text = (finished.results / "provenance/recall+tiny+generations+0.tsv.json").read_text()
    recipe = json.loads(text)["recipe"]
    assert (recipe["rule"], recipe["device"], recipe["params"]["steps"]) == (
        "generate_answers",
        "cpu",
        10,
    )
    assert list(recipe["inputs"]) == ["models/tiny/checkpoint.json", "recall/queries.tsv"]
    assert '"/' not in text
