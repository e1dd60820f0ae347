"""Whether the second paper's findings carry over. study.yaml puts each function into words."""

import pandas as pd

from answerlens.framework.checks import Check, Test
from answerlens.framework.evidence import Evidence, formatted
from answerlens.qa.data.questions import HELD_OUT


def span_surfacing(evidence: Evidence, strict: bool, ratio: float, answers: int) -> Test:
    name = "how often it is on top early, wrong over correct answers"
    return _ratio(evidence, strict, "surfacing", name, ratio, answers)


def span_rise(evidence: Evidence, strict: bool, ratio: float, answers: int) -> Test:
    return _ratio(evidence, strict, "rise", "the largest rise, wrong over correct", ratio, answers)


def span_detection(
    evidence: Evidence, strict: bool, auroc: float, lead: float, answers: int
) -> Test:
    row = _detector(evidence, "span_curves", answers)
    checks = [Check.of("the curves' AUROC", row, "auroc", ".3f", above=auroc)]
    if strict:
        name = "their lead over the output's uncertainty"
        checks.append(Check.of(name, row, "over_uncertainty", "+.3f", above=0, negligible=lead))
    return Test(checks, lens="logit")


def one_pass_detection(evidence: Evidence, strict: bool, lead: float, answers: int) -> Test:
    row = _detector(evidence, "answerlens", answers)
    if not strict:
        return Test([Check.of("the AUROC", row, "auroc", ".3f", above=0.5)])
    best = _detector(evidence, row["best_baseline"], answers)
    name = "its lead over the best baseline"
    return Test(
        [Check.of(name, row, "over_best", "+.3f", above=0, negligible=lead)],
        f"That one ({best['detector'].replace('_', ' ')}) reaches {formatted(best, 'auroc')}.",
    )


def _ratio(
    evidence: Evidence, strict: bool, contrast: str, name: str, below: float, answers: int
) -> Test:
    row = evidence.row("span_contrasts", contrast=contrast, answers="matched" if strict else "all")
    evidence.require(row["fewest"], answers, "answers of each outcome")
    means = (
        f"Wrong {formatted(row, 'in_wrong', '.2f')}, correct {formatted(row, 'in_correct', '.2f')}"
    )
    context = means + ", at equal final probability" * strict + "."
    return Test([Check.of(name, row, "ratio", ".2f", below=below)], context, "logit")


def _detector(evidence: Evidence, name: str, answers: int) -> pd.Series:
    """The first row is that of all the files in `data`."""
    row = evidence.row("detection", protocol=HELD_OUT, detector=name)
    evidence.require(row["tested"], answers, "graded answers")
    return row
