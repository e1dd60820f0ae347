"""The stored detector on new questions, and on answers that exist already."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from answerlens.detection.detector import Detector
from answerlens.framework.live import LiveModel
from answerlens.grading.codes import base_language
from answerlens.grading.languages import load_language
from answerlens.qa.data.grading import is_refusal
from answerlens.qa.data.prompts import Question
from answerlens.qa.detection.inputs import features
from answerlens.qa.measure.answering import Answer, Answerer


def detect(
    detector: Detector,
    live: LiveModel,
    prompts: Sequence[str],
    answers: Sequence[str | None] = (),
    passages: Sequence[str | None] = (),
) -> pd.DataFrame:
    """A row for each prompt. The model writes the answers that are None."""
    own, language, nothing = live.study.own, live.study.settings.language, [None] * len(prompts)
    pairs = zip(prompts, passages or nothing, strict=True)
    questions = [Question(prompt, passage or "", own.instruction) for prompt, passage in pairs]
    given = {row: text for row, text in enumerate(answers) if text is not None}
    unanswered = [row for row in range(len(prompts)) if row not in given]
    words = load_language(base_language(language))
    answerer = Answerer(live.model, live.head, words, live.own.batch_tokens, in_use=True)
    made = [
        *answerer.read([questions[row] for row in given], list(given.values())),
        *answerer.write([questions[row] for row in unanswered], own.answer_tokens, p_true=False),
    ]
    by_row = dict(zip([*given, *unanswered], made, strict=True))
    rows = [_row(detector, prompt, by_row[row], language) for row, prompt in enumerate(prompts)]
    return pd.DataFrame(rows)


def _row(detector: Detector, prompt: str, answer: Answer, language: str) -> dict[str, Any]:
    """An empty answer names no right one, and so has the probability 1."""
    chances = detector.probability(features(answer.observed)).tolist() if answer.claims else [1.0]
    claims = [
        {"sentence": answer.part(claim.text), "span": answer.part(claim.span), "p_hallucination": p}
        for claim, p in zip(answer.claims, chances, strict=False)
    ]
    return {
        "prompt": prompt,
        "answer": answer.text,
        "span": answer.part(answer.span),
        "span_start": answer.span[0],
        "refused": is_refusal(prompt, answer.text, language),
        "p_hallucination": chances[0],
        "sentences": claims[1:] or claims,
    }
