"""A run's lens decoder: its time beside greedy's, or what it does to a qa run's answers.

    python benchmarks/repair.py results/repair-smollm2-360m
    python benchmarks/repair.py results/repair-smollm2-360m --qa results/qa-360m

Times are CPU seconds without loading, so set OMP_NUM_THREADS=1. It runs on a CPU only.
"""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import pandas as pd

import answerlens
from answerlens.analysis.intervals import mean_interval
from answerlens.engine.generation import generate
from answerlens.framework.evidence import formatted
from answerlens.lens.tuned import TunedLens
from answerlens.qa.data.prompts import questions_in
from answerlens.qa.measure.passes import answer_ends, encode_answers
from answerlens.recall.repair.decoding import Decoders
from harness import prepare_machine, row

REPEATS = 3


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def beside_greedy(run: answerlens.Run, decoders: Decoders, count: int) -> None:
    """Greedy is the engine's own, which records no state. The sides take turns."""
    live = run.live_model()
    steps, ends = live.study.answer_tokens(live.name), live.model.vocabulary.ends
    asked = live.model.vocabulary.encode(
        run.answers("recall")["prompt"].sample(count, random_state=0)
    )

    def greedy(prompts: list[list[int]]) -> object:
        return list(generate(live.model.network, prompts, steps, ends=ends))

    decoders.decode(live, asked[:1], 1, "answerlens")  # loads the lens
    row("Prompts", "Greedy", "Lens decoder", "Times greedy's")
    for prompts in (asked[:1], asked):
        sides = (
            partial(greedy, prompts),
            partial(decoders.decode, live, prompts, steps, "answerlens"),
        )
        turns = [list(map(seconds, sides)) for _ in range(REPEATS)]
        theirs, ours = map(median, zip(*turns, strict=True))
        row(len(prompts), f"{theirs:.2f} s", f"{ours:.2f} s", f"{ours / theirs:.2f}")


def on_questions(run: answerlens.Run, decoders: Decoders, qa: answerlens.Run, count: int) -> None:
    """A chat model first restates the question, so the decoder takes over where the span of
    greedy's answer begins. The detector's probabilities are the held-out ones."""
    live, name = qa.live_model(), run.model("recall")
    if folder := run.settings.models[name].lens_folder:
        live.lens = TunedLens.load(
            run.folder / "models" / name / folder, live.checkpoint, live.head
        )
    vocabulary, own = live.model.vocabulary, live.study.own
    every = qa.answers("qa").query("protocol == 'held_out'")
    asked = every.sample(min(count, len(every)), random_state=0)
    spanned = asked[asked["span"] != ""]
    prompts = [question.prompt for question in questions_in(spanned, own.instruction)]
    encoded = encode_answers(vocabulary, prompts, spanned["generation"].tolist())
    starts, ends = {}, set(answer_ends(vocabulary))
    for (at, start), (prompt, tokens) in zip(spanned["span_start"].items(), encoded, strict=True):
        text = vocabulary.continuation(tokens)
        step = vocabulary.step_at(tokens, len(text) - len(text.lstrip()) + int(start))
        starts[at] = prompt, tokens[:step], tokens[step]

    def answers(decoder: str, rows: list[int]) -> pd.Series:
        texts = [starts[at][0] + starts[at][1] for at in rows]
        made, _ = decoders.decode(live, texts, own.answer_tokens, decoder) if rows else ([], [])
        found = asked["generation"].copy()
        for at, new in zip(rows, made, strict=True):
            tokens = [*starts[at][1], *new][: own.answer_tokens]
            end = next((step for step, token in enumerate(tokens) if token in ends), None)
            found[at] = vocabulary.continuation(tokens[:end]).strip()
        return found

    banned = set(decoders.banned)
    ours = answers("answerlens", list(starts))
    said = {
        "greedy": asked["generation"],
        "no_function_words": answers(
            "no_function_words", [a for a in starts if starts[a][2] in banned]
        ),
        "answerlens": ours,
        "gated": ours.where(asked["p_hallucination"] > 0.5, asked["generation"]),
    }
    grade, gold = (
        partial(answerlens.grade, language=qa.settings.language),
        asked["gold"].map(json.loads),
    )
    right = (
        pd.DataFrame(
            {n: [*map(grade, asked["question"], t, gold, strict=True)] for n, t in said.items()}
        )
        == "correct"
    )
    row("Decoder", "Changed", "Accuracy", "Fixed", "Broken", "Over greedy")
    for decoder, texts in said.items():
        lead = right[decoder].astype(int) - right["greedy"]
        interval = mean_interval(lead, asked["cluster"], 0).named("lead")
        counts = (lead > 0).sum(), (lead < 0).sum()
        changed, accuracy = (texts != said["greedy"]).sum(), f"{right[decoder].mean():.3f}"
        row(decoder, changed, accuracy, *counts, formatted(interval, "lead", "+.3f"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("run", type=Path, help="a run with `recall.repair`")
    parser.add_argument("--qa", type=Path, help="a run of the qa study on the same model")
    parser.add_argument("--model", help="its name, where the runs have several")
    parser.add_argument("--count", type=int, help="default: 64 prompts, or 500 questions")
    given = parser.parse_args()
    prepare_machine()
    run = answerlens.open_run(given.run, given.model)
    decoders = Decoders.load(given.run / f"recall/{run.model('recall')}/repair/decoders.json")
    if given.qa:
        on_questions(run, decoders, answerlens.open_run(given.qa, given.model), given.count or 500)
    else:
        beside_greedy(run, decoders, given.count or 64)
