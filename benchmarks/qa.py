"""A finished qa run's detector beside LM-Polygraph, and on answers that other models wrote.

    python benchmarks/qa.py results/trivia --polygraph other-env/bin/python
    python benchmarks/qa.py results/trivia --evouna data/evouna/NQ.json

Times are CPU seconds without loading, so set OMP_NUM_THREADS=1. It runs on a CPU only.
"""

import argparse
import json
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd

import answerlens
from answerlens.analysis.intervals import auroc_interval
from answerlens.detection.calibration import reliability_tables
from answerlens.framework.evidence import formatted
from answerlens.qa.data.grading import GRADED
from harness import prepare_machine, row

SYSTEMS = ("fid", "gpt35", "chatgpt", "gpt4", "newbing")
# It reads only one text's attention.
BATCHES = {"one pass": 25, "attention": 1, "sampled": 25, "as documented": 1}


def auroc(scores: pd.Series | list[float], asked: pd.DataFrame) -> str:
    graded, wrong = asked["outcome"].isin(GRADED).to_numpy(), asked["outcome"] == "wrong"
    found = auroc_interval(np.array(scores)[graded], wrong[graded], asked["cluster"][graded], 0)
    return formatted(found.named("auroc"), "auroc")


def beside_polygraph(run: answerlens.Run, python: Path, counts: dict[str, int]) -> None:
    """Ours is timed on the questions anew, but scored by the run's held-out probabilities, as the
    stored detector was trained on them."""
    every = run.answers("qa").query("protocol == 'held_out' and passage == ''")
    asked = every.sample(counts["one pass"], random_state=0)
    run.detect("Who?", study="qa")  # loads the model
    start = time.process_time()
    run.detect(asked["question"], study="qa")
    ours = time.process_time() - start
    row("Detector", "Questions", "AUROC", "Seconds", "Times ours", "Same answers")
    row("answerlens", len(asked), auroc(asked["p_hallucination"], asked), f"{ours:.0f}", 1, "")
    live = run.live_model()
    model = {"folder": live.checkpoint.folder, "dtype": live.model.network.precision}
    for kind, count in filter(lambda each: each[1], counts.items()):
        some, steps = asked[:count], live.study.own.answer_tokens
        job = {
            "kind": kind,
            "questions": [*some["question"]],
            "batch": BATCHES[kind],
            "steps": steps,
        }
        command = [python, Path(__file__).with_name("polygraph.py")]
        made = json.loads(
            subprocess.check_output(command, input=json.dumps(job | model), text=True)
        )
        same = (some["generation"] == [text.strip() for text in made["answers"]]).sum()
        if count < len(asked):
            row("answerlens", count, auroc(some["p_hallucination"], some), "", "", "")
        for name, found in made["estimators"].items():
            times = f"{found['seconds'] / (ours * count / len(asked)):.1f}"
            row(
                f"{name}, {kind}",
                count,
                auroc(found["scores"], some),
                f"{found['seconds']:.0f}",
                times,
                same,
            )


def on_others_answers(run: answerlens.Run, path: Path, count: int) -> None:
    """People's verdicts are the labels."""
    table = pd.read_json(path, dtype=False).query("not improper").sample(count, random_state=0)
    row("Written by", "Answers", "Wrong", "Mean probability", "AUROC", "Calibration error")
    for system in SYSTEMS:
        own = table[table[f"judge_{system}"].isin([0, 1]) & table[f"answer_{system}"].notna()]
        found = run.detect(own["question"], answers=own[f"answer_{system}"].map(str))
        kept = ~found["refused"].to_numpy()
        chances = found["p_hallucination"].to_numpy()[kept]
        wrong = (own[f"judge_{system}"] == 0).to_numpy()[kept]
        tables = reliability_tables(chances, wrong, np.arange(len(wrong)), 0)
        summary = tables["detector_in_use"].iloc[0]
        shares = [f"{values.mean():.2f}" for values in (wrong, chances)]
        error = formatted(summary, "calibration_error", ".2f")
        row(system, len(wrong), *shares, formatted(summary, "auroc", ".2f"), error)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--model", help="its name in the run")
    parser.add_argument("--polygraph", type=Path, help="a Python that has lm-polygraph")
    parser.add_argument("--evouna", type=Path, help="EVOUNA's NQ.json")
    parser.add_argument("--questions", type=int, default=200)
    parser.add_argument("--attention", type=int, default=200, help="questions for RAUQ")
    parser.add_argument("--sampled", type=int, default=200, help="questions for ten samples each")
    parser.add_argument("--documented", type=int, default=200, help="questions, one at a time")
    given = parser.parse_args()
    prepare_machine()
    opened = answerlens.open_run(given.run, given.model)
    if given.polygraph:
        counts = (given.questions, given.attention, given.sampled, given.documented)
        sizes = [min(given.questions, count) for count in counts]
        beside_polygraph(opened, given.polygraph, dict(zip(BATCHES, sizes, strict=True)))
    if given.evouna:
        on_others_answers(opened, given.evouna, given.questions)
