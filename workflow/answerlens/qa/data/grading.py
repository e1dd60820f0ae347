"""The outcome of each answer: correct, wrong, filtered or refused."""

import json
from collections.abc import Sequence

import pandas as pd

from answerlens.grading.codes import base_language
from answerlens.grading.grader import load_grader
from answerlens.grading.literal import first_mention
from answerlens.io.files import read_yaml
from answerlens.io.shipped import RESOURCES
from answerlens.qa.data.duplicates import group_questions
from answerlens.qa.data.questions import HELD_OUT, TRANSFER

GRADED = ("correct", "wrong")
OUTCOMES = (*GRADED, "filtered", "refused")
REFUSALS = read_yaml(RESOURCES / "refusals.yaml")


def is_refusal(question: str, answer: str, language: str) -> bool:
    """A phrase that the question has too, as in a song's title, is no refusal. A model may decline
    in English whatever it is asked in."""
    phrases = [*REFUSALS["en"], *REFUSALS.get(base_language(language), [])]
    asked, said = (text.replace("’", "'") for text in (question, answer))
    declines = (
        first_mention(said, [each]) and not first_mention(asked, [each]) for each in phrases
    )
    return not answer.strip() or any(declines)


def grade_answers(
    questions: pd.DataFrame, generations: Sequence[pd.DataFrame], language: str
) -> pd.DataFrame:
    """The questions with each shard's generations, their `outcome`, and their fold's `cluster`.
    `span_has_gold` says of a correct answer whether its span overlaps the gold answer in it."""
    generated = pd.concat(shard for shard in generations if len(shard))
    answers = questions.join(generated.set_index("row"), validate="one_to_one")
    outcomes, reasons, overlaps = [], [], []
    for row in answers.itertuples():
        verdict = load_grader(language).judge(row.question, row.generation, json.loads(row.gold))
        correct = verdict.outcome == "correct"
        refused = not correct and is_refusal(row.question, row.generation, language)
        outcomes.append("refused" if refused else verdict.outcome)
        reasons.append("" if refused else verdict.reason)
        inside = row.span_start < verdict.end and verdict.start < row.span_start + len(row.span)
        overlaps.append(inside * 1.0 if correct else None)
    answers = answers.assign(
        outcome=outcomes, reason=reasons, span_has_gold=overlaps, cluster=group_questions(answers)
    )
    near = answers["cluster"].isin(answers["cluster"][trained_on(answers)])
    return answers.assign(near_trained=near & (answers["protocol"] == TRANSFER))


def trained_on(answers: pd.DataFrame) -> pd.Series:
    """Which answers detectors learn from."""
    return (answers["protocol"] == HELD_OUT) & answers["outcome"].isin(GRADED)


def count_outcomes(answers: pd.DataFrame) -> pd.DataFrame:
    """The rows of `outcomes.tsv`, one for each file."""
    marks = {name: answers["outcome"] == name for name in OUTCOMES}
    files = answers.assign(questions=1, **marks).groupby(["data", "protocol"], sort=False)
    counts = files[["questions", *OUTCOMES, "cut_short", "near_trained"]].sum()
    return counts.join(files["span_has_gold"].mean()).reset_index()
