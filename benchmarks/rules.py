"""Times the rules that load no model, through Snakemake, on made-up results of Llama-2-7B's size.

    python benchmarks/rules.py DATA --facts 100 400 4000 16086 160860

DATA holds muserc/ and counterfact/. The two rules that trace states run only up to 400 facts. Past
CounterFact's 16,086 facts, subjects are repeated under other names and only the text steps run.
Each time includes Snakemake's start.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import pandas as pd

import made_up
from answerlens.io.shipped import ROOT
from harness import Cost, data_folder, row, timed_command

MOST_TRACED, PAPERS_FACTS, PAPERS_QUESTIONS = 400, 16086, 217
LIGHT = "join_models join_detectors compare_models count_selection describe_data record_settings"


class Trial:
    def __init__(self, data: Path, facts: int) -> None:
        self.costs: dict[str, Cost] = {}
        made_up.facts(data / "counterfact/counterfact.json", -(-facts // PAPERS_FACTS))
        config = {
            "run": "r",
            "device": "cpu",
            "models": {"m": {"source": "made/up", "tuned_lens": "train"}},
            "subspaces": {
                "data": str(data / "muserc/train.jsonl"),
                "limit": max(1, PAPERS_QUESTIONS * facts // PAPERS_FACTS),
                "augment": made_up.REWRITER,
                "controls": ["wording"],
            },
            "recall": {"data": "facts.jsonl", "limit": facts},
        }
        Path("config.json").write_text(json.dumps(config))

    def run(self, rules: str, *targets: str, name: str = "") -> None:
        command = [sys.executable, "-m", "snakemake", *(made_up.OUT / each for each in targets)]
        command += ["--allowed-rules", *rules.split(), "--cores", "2", "-s", ROOT / "Snakefile"]
        self.costs[name or f"`{rules}`"] = timed_command([*command, "--configfile", "config.json"])

    def text_steps(self) -> None:
        self.run("select_questions", "subspaces/questions/selected.tsv")
        made_up.replies()
        self.run("augment_answers", "subspaces/questions/augmented.tsv")
        self.run("build_texts", "subspaces/answers.tsv")
        self.run("describe_data", "subspaces/tables/table3_augmented_data.tsv")
        self.run("build_queries", "recall/queries.tsv")
        made_up.generations()
        self.run("grade_answers", "recall/m/answers.tsv")
        self.run("pair_queries", "recall/m/pairs.tsv")
        self.run("measure_popularity", "recall/popularity.tsv")
        self.run("sort_errors", "recall/m/errors.tsv")

    def tracing(self) -> None:
        made_up.states("recall")
        made_up.head_and_lens()
        self.run("trace_curves", "recall/m/curves.h5")
        self.run("trace_modules", "recall/m/modules.h5")

    def later_steps(self) -> None:
        made_up.states("subspaces")
        self.run("measure_cosines", "subspaces/m/cosines.h5")
        self.run("test_hypothesis", "subspaces/m/tables/table6_tests.tsv")
        self.run("analyse_layers", "subspaces/m/similarity.tsv")
        self.run("compare_controls", "subspaces/m/tables/controls.tsv")
        self.run("fit_probes", "subspaces/m/probes.h5")
        self.run("compare_probes", "subspaces/m/tables/probes.tsv")
        made_up.states("recall", points=3)  # all would take 35 GB, and one is read
        made_up.head()
        made_up.measurements()
        self.run("pick_vectors", "recall/m/vectors.h5")
        self.run("summarize_curves", "recall/m/tables/table2_ranks.tsv")
        self.run("summarize_modules", "recall/figures/m/fig6_modules.tsv")
        self.run("summarize_ablation", "recall/figures/m/fig7_ablation.tsv")
        self.run("contrast_tokens", "recall/m/tables/contrasts.tsv")
        for queries in ("known", "direct", "all"):
            self.run(f"detect_in_{queries}", f"recall/m/detection/{queries}.tsv")
        self.run("plot_figure", "recall/figures/m/fig5_mean_curves.pdf")
        self.run(
            f"{LIGHT} plot_subspaces plot_recall write_report",
            "report.html",
            name="Joins, figures and report",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=data_folder)
    parser.add_argument(
        "--facts", type=int, nargs="+", default=[100, 400, 4000, PAPERS_FACTS, 10 * PAPERS_FACTS]
    )
    given, costs = parser.parse_args(), {}
    for facts in given.facts:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            trial = Trial(given.data, facts)
            trial.text_steps()
            if facts <= MOST_TRACED:
                trial.tracing()
            elif facts <= PAPERS_FACTS:
                trial.later_steps()
            costs[f"{facts:,} facts"] = {rule: str(cost) for rule, cost in trial.costs.items()}
    row("Rule", *costs)
    for rule, cells in pd.DataFrame(costs).fillna("").iterrows():
        row(rule, *cells)
