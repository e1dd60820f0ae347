"""Texts to time, and a model in Llama-2-7B's shape that needs no network."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

from answerlens.io.shipped import RESOURCES, SAMPLE_FACTS, SAMPLE_QUESTIONS
from answerlens.io.templates import fill
from answerlens.recall.data.facts import read_facts
from answerlens.recall.data.queries import build_queries, select_facts
from answerlens.recall.data.relations import read_templates
from answerlens.subspaces.data.questions import read_questions
from answerlens.subspaces.data.selection import select_questions
from answerlens.subspaces.settings import PAPER_SELECTION, PLAIN_PROMPT, PROMPTS, Selection

SEED = 7
MIXTRAL = {
    "hidden_size": 768,
    "intermediate_size": 1024,
    "num_attention_heads": 12,
    "num_key_value_heads": 4,
}


def queries(data: Path | None, count: int) -> list[str]:
    relations = read_templates()
    facts = read_facts([data / "counterfact/counterfact.json" if data else SAMPLE_FACTS], relations)
    prompts = build_queries(select_facts(facts, relations, count // 3 + 1, SEED)[0], relations)[
        "prompt"
    ]
    return prompts.sample(min(count, len(prompts)), random_state=SEED).tolist()


def answered(data: Path | None, kind: str, count: int) -> list[str]:
    """Ten answers a question, as after augmentation. Other questions' answers stand in for the
    rewrites. `kind` is `MuSeRC questions`, `MuSeRC passages` (each with all its questions, as in a
    run), `short English` (no passage) or `one long passage`."""
    muserc, unit = kind.startswith("MuSeRC"), "passage" if kind.endswith("passages") else "question"
    path = data / "muserc/train.jsonl" if data and muserc else SAMPLE_QUESTIONS
    answers = select_questions(read_questions([path]), Selection(**PAPER_SELECTION)).answers
    if not muserc:
        answers = answers[answers["answer"].map(str.isascii)]
        whole = " ".join(answers["passage_text"].unique())
        answers = answers.assign(passage_text=(whole * 3)[:6000] * (kind == "one long passage"))
    prompt = PROMPTS["states"] if muserc else PLAIN_PROMPT
    rng, texts = np.random.default_rng(SEED), []
    chosen = rng.permutation(answers[unit].unique().tolist())[:count]
    for _, own in answers[answers[unit].isin(chosen)].groupby("question"):
        ten = [*own["answer"], *rng.choice(answers["answer"], 10, replace=False)][:10]
        about = {name: own[f"{name}_text"].iloc[0] for name in ("passage", "question")}
        texts += [fill(prompt, **about, answer=text).lstrip() for text in ten]
    return texts


def sample_tokenizer() -> ByteLevelBPETokenizer:
    tokenizer = ByteLevelBPETokenizer()
    files = [SAMPLE_QUESTIONS, SAMPLE_FACTS, RESOURCES / "query_templates.yaml"]
    tokenizer.train(list(map(str, files)), 32000, 1, show_progress=False, special_tokens=["<end>"])
    return tokenizer


def save_random_model(folder: str, layers: int, device: str, experts: bool = False) -> None:
    """Llama-2-7B, which is transformers' default Llama, or a small Mixtral (2 experts of 8)."""
    kind = partial(transformers.MixtralConfig, **MIXTRAL) if experts else transformers.LlamaConfig
    config = kind(num_hidden_layers=layers, max_position_embeddings=4096)
    with torch.device(device):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float16)
    model.save_pretrained(folder)
    core = sample_tokenizer()._tokenizer
    transformers.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<end>").save_pretrained(
        folder
    )
