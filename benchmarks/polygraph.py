"""LM-Polygraph's estimators on some questions. qa.py runs this with the Python that has it.

It reads a job as JSON and prints one. Apart from the kind `as documented`, the calculators are
called directly and in batches, which is faster. It runs no entailment model.
"""

import json
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

import torch
from lm_polygraph import WhiteboxModel, estimate_uncertainty, estimators, stat_calculators
from transformers import AutoModelForCausalLM, AutoTokenizer

ENTROPY = stat_calculators.EntropyCalculator()
GREEDY = stat_calculators.GreedyProbsCalculator(output_attentions=False)
# Each kind's calculators, and the estimators that need no others.
KINDS = {
    "one pass": (
        [GREEDY, ENTROPY],
        [
            estimators.MaximumSequenceProbability(),
            estimators.Perplexity(),
            estimators.MeanTokenEntropy(),
            estimators.SelfCertainty(),
            estimators.RenyiNeg(),
            estimators.FisherRao(),
            estimators.BoostedProbSequence(),
        ],
    ),
    "attention": (
        [stat_calculators.GreedyProbsCalculator(), ENTROPY],
        [estimators.RAUQ(instruct=True, use_entropy=entropy) for entropy in (False, True)],
    ),
    "sampled": (
        [GREEDY, stat_calculators.SamplingGenerationCalculator()],
        [
            estimators.MonteCarloSequenceEntropy(),
            estimators.MonteCarloNormalizedSequenceEntropy(),
            estimators.LexicalSimilarity(),
        ],
    ),
}


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.process_time()
    result = work(*arguments)
    return time.process_time() - start, result


def as_documented(model: Any, questions: list[str], steps: int) -> dict[str, Any]:
    model.generation_parameters.max_new_tokens = steps
    best = estimators.MaximumSequenceProbability()
    seconds, made = timed(lambda: [estimate_uncertainty(model, best, text) for text in questions])
    found = {"seconds": seconds, "scores": [float(each.uncertainty) for each in made]}
    return {"answers": [each.generation_text for each in made], "estimators": {str(best): found}}


def run(model: Any, kind: str, questions: list[str], batch: int, steps: int) -> dict[str, Any]:
    if kind == "as documented":
        return as_documented(model, questions, steps)
    calculators, chosen = KINDS[kind]
    found: dict[str, Any] = {str(each): {"seconds": 0, "scores": []} for each in chosen}
    answers = []
    for start in range(0, len(questions), batch):
        texts, stats, costs = questions[start : start + batch], {"model": model}, {}
        for calculator in calculators:
            costs[calculator], made = timed(calculator, stats, texts, model, steps)
            stats |= made
        answers += stats["greedy_texts"]
        for estimator in chosen:
            seconds, scores = timed(estimator, stats)
            unused = 0 if "entropy" in estimator.stats_dependencies else costs.get(ENTROPY, 0)
            found[str(estimator)]["seconds"] += sum(costs.values()) - unused + seconds
            found[str(estimator)]["scores"] += map(float, scores)
    return {"answers": answers, "estimators": found}


if __name__ == "__main__":
    job = json.load(sys.stdin)
    folder, dtype = job.pop("folder"), getattr(torch, job.pop("dtype"))
    attention = "eager" if job["kind"] in ("attention", "as documented") else "sdpa"  # they read it
    module = AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, attn_implementation=attention
    )
    tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="left")
    torch.manual_seed(0)
    with redirect_stdout(sys.stderr):
        result = run(WhiteboxModel(module, tokenizer, folder, instruct=True), **job)
    print(json.dumps(result))
