"""The texts that a model reads."""

import pandas as pd

from answerlens.io.templates import fill

MARKS = ".!?…,;:。！？"


def split_mark(answer: str) -> tuple[str, str]:
    """An answer's words, and its final punctuation."""
    body = answer.rstrip(MARKS + " ")
    return body, answer[len(body) :].strip()


def end_alike(answers: list[str]) -> list[str]:
    """A question's answers with one final mark, as a last state is mostly its own token's."""
    bodies, marks = zip(*map(split_mark, answers), strict=True)
    mark = marks[0] if len(set(marks)) == 1 and marks[0] else "."
    return [body + mark for body in bodies]


def build_texts(answers: pd.DataFrame, prompt: str) -> pd.DataFrame:
    """The rows of `answers.tsv`."""
    ended = answers.groupby("question")["answer"].transform(lambda group: end_alike(group.tolist()))
    parts = list(zip(answers["passage_text"], answers["question_text"], ended, strict=True))
    return answers[["passage", "question", "label", "family", "rewrite"]].assign(
        answer=ended,
        text=[fill(prompt, passage=p, question=q, answer=a).lstrip() for p, q, a in parts],
        text_without_passage=[
            fill(prompt, passage="", question=q, answer=a).lstrip() for _, q, a in parts
        ],
    )


def answers_to_measure(answers: pd.DataFrame, control: str) -> pd.DataFrame:
    """All, or none for the control without passages where it would only repeat the main run."""
    repeats = "no_passage" in control and answers["text"].equals(answers["text_without_passage"])
    return answers[:0] if repeats else answers
