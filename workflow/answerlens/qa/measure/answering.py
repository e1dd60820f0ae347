"""Answers to questions, with all that the detector and its baselines see of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from answerlens.engine.loading import Model
from answerlens.grading.languages import Language
from answerlens.io.hdf5 import writing_hdf5
from answerlens.io.progress import Progress
from answerlens.lens.head import Head
from answerlens.machine.heap import release_freed_memory
from answerlens.qa.data.prompts import Question
from answerlens.qa.data.spans import Claim, find_claims
from answerlens.qa.measure import observing
from answerlens.qa.measure.passes import Passed, encode_answers, read_answers, write_answers

FOLLOW_UP = " Is this answer True or False? It is"  # after Kadavath et al. (2022)


@dataclass(frozen=True)
class Answer:
    text: str
    claims: list[Claim]  # the whole answer's, then any sentences'; none if it is empty
    observed: dict[str, np.ndarray]  # each with a row for each claim
    baselines: dict[str, float]  # of an answer that the model wrote; higher is less sure

    @property
    def span(self) -> tuple[int, int]:
        return self.claims[0].span if self.claims else (0, 0)

    def part(self, characters: tuple[int, int]) -> str:
        return self.text[slice(*characters)]


@dataclass(frozen=True)
class Answerer:
    model: Model
    head: Head
    language: Language
    batch_tokens: int
    in_use: bool = False  # each sentence is observed too, but only for what the detector reads

    def write(self, questions: Sequence[Question], steps: int, p_true: bool) -> list[Answer]:
        """The model's own answers. Where it spells one with other tokens than the tokenizer would,
        it reads that again, so that what is observed depends on the text alone."""
        if not questions:
            return []
        vocabulary, prompts = self.model.vocabulary, [each.prompt for each in questions]
        follow_up = vocabulary.tokenizer.encode(FOLLOW_UP, add_special_tokens=False).ids * p_true
        verdicts = [vocabulary.first_token("", word, reply=FOLLOW_UP) for word in ("False", "True")]
        answers, respelled = {}, []
        progress = Progress("Answers", len(questions), "questions")
        for passed in write_answers(
            self.model, self.head, prompts, steps, self.batch_tokens, follow_up
        ):
            texts = [vocabulary.continuation(tokens).strip() for tokens in passed.tokens]
            doubts = observing.follow_up_odds(self.head, passed, *verdicts) if p_true else None
            usual = encode_answers(vocabulary, [prompts[row] for row in passed.rows], texts)
            for at, answer in enumerate(self._observe(passed, questions, texts)):
                row, tokens, own = passed.rows[at], passed.tokens[at], usual[at][1]
                answers[row] = answer
                answer.baselines["cut_short"] = int(len(tokens) == steps)
                if doubts is not None:
                    answer.baselines["p_true"] = doubts[at]
                if own != tokens[: len(own)]:
                    respelled.append(row)
            progress.advance(len(passed.rows))
            release_freed_memory()  # batches differ in size, so the heap would grow with its gaps
        again = self.read(
            [questions[row] for row in respelled], [answers[r].text for r in respelled]
        )
        for row, answer in zip(respelled, again, strict=True):
            answers[row] = replace(answer, baselines=answers[row].baselines)
        return [answers[row] for row in range(len(questions))]

    def read(self, questions: Sequence[Question], texts: Sequence[str]) -> list[Answer]:
        """Answers that exist already, with no white space at their ends."""
        if not questions:
            return []
        prompts, answers = [question.prompt for question in questions], list[Answer]()
        progress = Progress("Reading", len(texts), "answers")
        for passed in read_answers(self.model, prompts, texts, self.batch_tokens):
            answers += self._observe(passed, questions, [texts[row] for row in passed.rows])
            progress.advance(len(passed.rows))
        return answers

    def _observe(
        self, passed: Passed, questions: Sequence[Question], texts: Sequence[str]
    ) -> Iterator[Answer]:
        if not any(texts):
            yield from (Answer("", [], {}, {}) for _ in texts)
            return
        readings = observing.token_readings(self.head, passed)
        claims: list[list[Claim]] = []
        located, uncertainty, wording = [], [], []
        for at, (row, text) in enumerate(zip(passed.rows, texts, strict=True)):
            found = find_claims(questions[row].text, text, self.language) if text else []
            claims.append(found := found if self.in_use else found[:1])
            steps = observing.locate(self.model.vocabulary, passed.tokens[at], found)
            for claim, own in zip(found, steps, strict=True):
                located.append((at, own))
                uncertainty.append(observing.uncertainty(readings[at], own))
                wording.append(observing.wording(text, claim, own, self.language))
        observed = {
            "uncertainty": np.array(uncertainty, np.float32),
            "wording": np.array(wording, np.float32),
            **observing.pooled_states(self.head, passed, located),
            **observing.span_curves(self.head, passed, located, whole=not self.in_use),
        }
        ends = np.cumsum(list(map(len, claims)))
        for text, found, end, read in zip(texts, claims, ends, readings, strict=True):
            arrays = {name: values[end - len(found) : end] for name, values in observed.items()}
            yield Answer(text, found, arrays, _baselines(read) if found else {})


def _baselines(readings: dict[str, np.ndarray]) -> dict[str, float]:
    return {
        "sequence_probability": -readings["log_prob"].sum(),
        "perplexity": -readings["log_prob"].mean(),
        "lowest_probability": -readings["log_prob"].min(),
        "mean_entropy": readings["entropy"].mean(),
        "highest_entropy": readings["entropy"].max(),
    }


def store_answers(
    answers: Sequence[Answer], rows: pd.Index, path: str | Path, provenance: dict[str, str]
) -> pd.DataFrame:
    """Stores what was observed of the answers that are not empty, and returns a table of all."""
    said = [answer.observed for answer in answers if answer.claims]
    with writing_hdf5(path, provenance) as file:
        file.create("row", data=rows[[bool(a.claims) for a in answers]], maxshape=(None,))
        for name in said[0] if said else ():
            file.create(name, data=np.concatenate([each[name] for each in said]))
    return pd.DataFrame(
        {"row": row, "generation": each.text, "span": each.part(each.span)}
        | {"span_start": each.span[0], **each.baselines}
        for row, each in zip(rows, answers, strict=True)
    ).reindex(columns=None if answers else ["row"])
