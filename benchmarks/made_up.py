"""Stand-ins for what a rewriter and a model of Llama-2-7B's size would leave in a run's folder."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from answerlens.engine.ablation import MODULES
from answerlens.hub.models import Checkpoint
from answerlens.io.measurements import write_measurements
from answerlens.io.states import States, writing_states
from answerlens.io.tables import read_table, write_table
from answerlens.io.vocabulary import Vocabulary
from answerlens.lens.head import Head
from answerlens.lens.tuned import TunedLens
from answerlens.recall.data.pairs import (
    KINDS,
    THREE_KINDS,
    distinct_keys,
    graded_outputs,
    sample_pairs,
    tracked,
)
from answerlens.recall.measure.positions import GROUPS
from inputs import sample_tokenizer

LAYERS, WIDTH, VOCABULARY = 32, 4096, 32000
POINTS = 2 * LAYERS + 1
ATTRIBUTES = {"model": "made up", "precision": "float16", "weights": "random"}
OUT = Path("results/r")
REWRITER = {"model": "made up", "prompt": "{answer}"}
rng = np.random.default_rng(0)


def facts(counterfact: Path, copies: int) -> None:
    triples = [record["requested_rewrite"] for record in json.loads(counterfact.read_text())]
    with Path("facts.jsonl").open("w") as file:
        for copy in range(copies):
            for triple in triples:
                renamed = triple | {"subject": triple["subject"] + f" {copy}" * bool(copy)}
                print(json.dumps({"requested_rewrite": renamed}), file=file)


def replies() -> None:
    with Path("replies.jsonl").open("w") as file:
        for answer in read_table(OUT / "subspaces/questions/selected.tsv")["answer"].unique():
            reply = "\n".join(f"{n}. {word} {answer}" for n, word in enumerate("ABC", 1))
            print(json.dumps(REWRITER | {"prompt": answer, "reply": reply}), file=file)


def generations() -> None:
    """Half of the facts are known, and a quarter of all queries are right."""
    vocabulary = Vocabulary(sample_tokenizer().to_str(), [], [0])
    vocabulary.save(OUT / "models/m/vocabulary.json")
    queries = read_table(OUT / "recall/queries.tsv")
    right = (pd.factorize(queries["fact"])[0] % 2 == 0) & (rng.random(len(queries)) < 0.5)
    others = rng.choice(["the", "a", "Zembla", "Ruritania"], len(queries))
    texts = " " + queries["object"].where(right, others) + ", as far as anyone can tell today"
    encoded = vocabulary.encode(texts.tolist())
    first = np.array([each[0] for each in encoded])
    tokens = [" ".join(map(str, each)) for each in encoded]
    columns = {"row": queries.index, "generation": texts, "tokens": tokens, "first_token": first}
    columns |= {"first_text": texts.str[:3], "step": right - 1, "object_token": first}
    write_table(pd.DataFrame(columns), OUT / "recall/m/generations/0.tsv")


def states(study: str, points: int = POINTS) -> None:
    """One for each row of the study's answers."""
    own = "" if study == "subspaces" else "m"
    rows = read_table(OUT / study / own / "answers.tsv").index.to_numpy()
    pool = rng.normal(size=(10_000 // points, points, WIDTH)).astype(np.float16)
    with writing_states(
        OUT / study / "m/states/0.h5", (points, WIDTH, WIDTH), ATTRIBUTES
    ) as append:
        for part in np.array_split(rows, len(rows) // 100 + 1):
            residual = pool[rng.integers(len(pool), size=len(part))]
            append(States(residual, residual[:, -1], part, 0 * part))


def head() -> Head:
    unembedding = torch.randn(VOCABULARY, WIDTH) / 50
    made = Head(*torch.ones(2, WIDTH), unembedding, 1e-5, False, None, LAYERS)
    made.save(OUT / "models/m/head.safetensors")
    return made


def head_and_lens() -> None:
    checkpoint = Checkpoint("made/up", "local", "nowhere")
    checkpoint.save(OUT / "models/m/checkpoint.json")
    lens = TunedLens([torch.randn(WIDTH, WIDTH)] * LAYERS, torch.zeros(LAYERS, WIDTH))
    lens.save(OUT / "models/m/lens", checkpoint, head())


def measurements() -> None:
    own = OUT / "recall/m"
    answers, pairs = read_table(own / "answers.tsv"), read_table(own / "pairs.tsv")
    keys = distinct_keys(graded_outputs(answers), *(tracked(pairs, kind) for kind in KINDS))
    wrong = (answers["outcome"] == "wrong").to_numpy()[keys["row"], None]

    def noise(points: int) -> np.ndarray:
        return rng.random((len(keys), points), np.float32) ** (3 + wrong.astype(np.float32) / 2)

    curves = {}
    for lens, points in [("logit", POINTS), ("tuned", LAYERS + 1)]:
        curves |= {f"{lens}/{name}": noise(points) for name in ("prob", "entropy", "top_prob")}
        curves[f"{lens}/rank"] = (1 + 1000 * noise(points)).astype(np.int32)
    write_measurements(own / "curves.h5", keys, curves, ATTRIBUTES)
    modules = {m + end: noise(LAYERS) for m in MODULES for end in ("", "_centred")}
    write_measurements(own / "modules.h5", keys, modules, ATTRIBUTES)
    ablated = distinct_keys(*(tracked(sample_pairs(pairs, 200, 0), k) for k in THREE_KINDS))
    names = ["module", "layer", "group"]
    cells = pd.MultiIndex.from_product([MODULES, range(1, LAYERS + 1), GROUPS * 2], names=names)
    effects = ablated.merge(cells.to_frame(index=False), how="cross")
    write_table(effects.assign(position=0, effect=rng.random(len(effects))), own / "ablation.tsv")
    divergences = {"model": "m", "layer": range(LAYERS), "logit": 2, "tuned": 1, "held_out": 4096}
    write_table(pd.DataFrame(divergences), own / "tables/lens_kl.tsv")
