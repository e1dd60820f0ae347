"""A user's working folder, in which the real Snakemake runs."""

import copy
import json
import os
import re
import shutil
import subprocess
import sys

import yaml

from answerlens.io.shipped import ROOT, SAMPLE_FACTS, SAMPLE_QUESTIONS
from answerlens.io.tables import read_table
from answerlens.recall.data.relations import read_templates

RELATIONS = ("P36", "P37")
MARKUP = "<img src=x onerror=alert()>"


def some_facts(count=14):
    records = json.loads(SAMPLE_FACTS.read_text())
    return [
        record
        for relation in RELATIONS
        for record in [r for r in records if r["requested_rewrite"]["relation_id"] == relation][
            :count
        ]
    ]


def lessons():
    """Sentences that give each fact's object after two of its templates, but not after the rest."""
    triples = [record["requested_rewrite"] for record in some_facts()]
    templates = read_templates()
    return [
        f"{template.format(subject=triple['subject'])} {answer}."
        for number, triple in enumerate(triples)
        for index, template in enumerate(templates[triple["relation_id"]]["templates"])
        for other in [triples[number - 3]["target_true"]["str"]]
        for answer in [(triple["target_true"]["str"], other, "not known <b>")[max(0, index - 1)]]
    ]


def both_studies(model_folder):
    return {
        "models": {"tiny": {"source": str(model_folder), "tuned_lens": "train"}},
        "subspaces": {
            "data": "questions.jsonl",
            "selection": "paper",
            "augment": {"model": "model-written-sample", "replies": "sample"},
        },
        "recall": {"data": "facts.json", "shards": 2, "ablation_pairs": 4},
        "lens_training": {"tokens": 1024, "steps": 2, "step_tokens": 64, "held_out_tokens": 128},
    }


class Project:
    def __init__(self, folder, config, python=sys.executable, root=ROOT):
        self.folder, self.python, self.root = folder, python, root
        self.config = {"run": "mine", "device": "cpu", **config}
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "facts.json").write_text(json.dumps(some_facts()))
        questions = SAMPLE_QUESTIONS.read_text().replace("(2) ", f"(2) {MARKUP} ")
        (folder / "questions.jsonl").write_text(questions)

    @property
    def results(self):
        return self.folder / "results" / self.config["run"]

    def copy(self, folder):
        """With its timestamps and Snakemake's records."""
        other = copy.deepcopy(self)
        other.folder = shutil.copytree(self.folder, folder)
        return other

    def command(self, *arguments, cores=2):
        """Targets inside the run's folder may be given as paths below it."""
        (self.folder / "my.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        targets = [
            f"results/{self.config['run']}/{a}" if re.match(r"(subspaces|recall|models)/", a) else a
            for a in arguments
        ]
        options = ["--cores", str(cores), "--snakefile", str(self.root / "Snakefile")]
        return [str(self.python), "-m", "snakemake", *targets, *options, "--configfile", "my.yaml"]

    def own_command(self, *arguments, cores=1):
        """The same through `answerlens run`."""
        python, _, _, *options, _, _, _, config = self.command(*arguments, cores=cores)
        return [python, "-c", "from answerlens.cli import main; main()", "run", config, *options]

    def run(self, *arguments, fails=False, cores=2, **environment):
        """Returns all that was printed."""
        done = subprocess.run(
            self.command(*arguments, cores=cores),
            cwd=self.folder,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert bool(done.returncode) == fails, done.stdout[-6000:]
        assert "nanobind: leaked" not in done.stdout  # as after a careless `gc.freeze`
        return done.stdout

    def plan(self, *arguments):
        """How many jobs of each rule would run."""
        return job_counts(self.run(*arguments, "--dry-run", "--quiet", "rules"))

    def table(self, path):
        return read_table(self.results / path)


def job_counts(output):
    counts = {name: int(count) for name, count in re.findall(r"^(\w+) +(\d+)$", output, re.M)}
    return {name: count for name, count in counts.items() if name not in ("total", "all")}
