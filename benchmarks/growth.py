"""How the rules of qa, probes, rewrites, training and repair grow with their input.

    OMP_NUM_THREADS=1 python benchmarks/growth.py --times 1 10

The model is tiny and random, so that its arithmetic hides nothing else. The texts are made of
English words at their usual frequencies. Each time includes Snakemake's start.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers
from wordfreq import top_n_list

from answerlens.io.shipped import ROOT
from answerlens.io.tables import read_table
from harness import row, timed_command
from inputs import sample_tokenizer

USUAL = {"qa": 3000, "statements": 6000, "questions": 100, "facts": 3000}
TRAINING = "subspaces/m/training"
WORDS = np.array([word for word in top_n_list("en", 30000) if word.isalpha()])
rng = np.random.default_rng(0)


def texts(count: int, words: int) -> pd.Series:
    chances = 1 / np.arange(1, len(WORDS) + 1)
    return pd.Series(map(" ".join, rng.choice(WORDS, (count, words), p=chances / chances.sum())))


def save_model() -> None:
    core = sample_tokenizer()._tokenizer
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<end>")
    tokenizer.chat_template = "{% for m in messages %}{{ m.content }}\n{% endfor %}"
    tokenizer.save_pretrained("model")
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 1}
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer), num_hidden_layers=2, initializer_range=0.2, **shape
    )
    torch.manual_seed(0)
    transformers.LlamaForCausalLM(config).save_pretrained("model")


def make_tables(times: int) -> dict[str, pd.DataFrame]:
    asked, stated, questions, facts = (times * count for count in USUAL.values())
    subjects = texts(facts, 1) + [f" {number}" for number in range(facts)]
    return {
        "qa": pd.DataFrame({"question": texts(asked, 10), "answer": "Zembla"}),
        "statements": pd.DataFrame({"statement": texts(stated, 6), "label": np.arange(stated) % 2}),
        "questions": pd.DataFrame(
            {"question": np.repeat([*texts(questions, 8)], 4), "answer": texts(4 * questions, 5)}
        ).assign(label=np.arange(4 * questions) % 2),
        "facts": pd.DataFrame({"subject": subjects, "relation": "P36", "object": "Zembla"}),
    }


def cost_of_rules(times: int) -> dict[str, str]:
    costs, tables, out = {}, make_tables(times), Path("results/r")
    config = {
        "run": "r",
        "device": "cpu",
        "models": {"m": {"source": "model"}},
        "subspaces": {"data": "questions.csv", "statements": "statements.csv", "train_layers": {}},
        "recall": {"data": "facts.csv", "repair": True},
        "qa": {"data": "qa.csv", "answer_tokens": 8, "samples": 2},
    }

    def make(target: str, rule: str = "") -> None:
        """What is missing besides `rule` is counted with it."""
        for name, table in tables.items():
            table.to_csv(f"{name}.csv", index=False)
        Path("config.json").write_text(json.dumps(config))
        command = [sys.executable, "-m", "snakemake", out / target, "--cores", "1"]
        cost = timed_command([*command, "-s", ROOT / "Snakefile", "--configfile", "config.json"])
        if rule:
            costs[rule] = str(cost)

    make("models/m/head.safetensors")
    make("qa/questions.tsv", "prepare_questions")
    make("qa/m/generations/0.tsv", "answer_questions")
    make("qa/m/samples/0.tsv", "sample_answers")
    said = read_table(out / "qa/m/generations/0.tsv").set_index("row")["span"]
    tables["qa"].update({"answer": said[said.str.isalpha()][::2]})  # so that some are right
    make("qa/m/graded.tsv", "grade_questions")
    make("qa/m/tables/span_contrasts.tsv", "compare_span_curves")
    make("qa/m/answers.tsv", "detect_wrong_answers")

    make("subspaces/statements.tsv", "read_statements")
    make("subspaces/m/statements/states/0.h5", "dump_statements")
    make("subspaces/m/statement_probes.h5", "fit_probes")
    config["subspaces"]["controls"] = ["wording"]
    make("subspaces/m/cosines.h5")
    make("subspaces/m/tables/probes.tsv", "compare_probes")
    make(f"{TRAINING}/general_text.json", "pick_general_text")
    make(f"{TRAINING}/ranks.tsv", "plan_trainings")
    make(f"{TRAINING}/none/held_out.tsv", "score_untrained")
    config["subspaces"]["train_layers"] = {"learning_rates": [0.001]}
    make(f"{TRAINING}/weak/rate-0.001/validation.tsv", "try_learning_rate")
    make(f"{TRAINING}/weak/seed-1/held_out.tsv", "train_layers")
    rewriter = {"model": "model", "local": True, "options": {"max_tokens": 16}}
    config["subspaces"]["augment"] = rewriter
    make("subspaces/questions/_rewriter/replies.jsonl", "write_rewrites")

    make("recall/m/answers.tsv")
    make("recall/m/repair/decoders.json", "tune_decoders")
    make("recall/m/repair/branches/0.tsv", "continue_branches")
    make("recall/m/tables/repair.tsv", "grade_decoders")
    return costs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10])
    found = {}
    for times in parser.parse_args().times:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            save_model()
            found[f"{times} times"] = cost_of_rules(times)
    row("Rule", *found)
    for rule, cells in pd.DataFrame(found).iterrows():
        row(f"`{rule}`", *cells)
