"""A verdict on each claim for each model, by one rule."""

from collections.abc import Mapping
from contextlib import suppress

import pandas as pd

from answerlens.errors import TooLittleData
from answerlens.framework.checks import Finding, Test
from answerlens.framework.evidence import Evidence
from answerlens.framework.study import Study
from answerlens.studies import STUDIES

HOLDS, PAPER_ONLY = "holds", "holds only under the paper's protocol"
FAILS, INCONCLUSIVE, TOO_LITTLE = "does not hold", "inconclusive", "too little data"
# By the findings of the paper's test and of the strict one. Any other pair is inconclusive.
RULE = {
    (Finding.SHOWN, Finding.SHOWN): HOLDS,
    (Finding.UNDECIDED, Finding.SHOWN): HOLDS,
    (Finding.SHOWN, Finding.REFUTED): PAPER_ONLY,
    (Finding.UNDECIDED, Finding.REFUTED): FAILS,
    (Finding.REFUTED, Finding.REFUTED): FAILS,
    (Finding.REFUTED, Finding.UNDECIDED): FAILS,
}


def put_to_test(study: str, claim: str, evidence: Evidence, strict: bool) -> Test:
    """Calls the claim's function with the margins that its study declares."""
    margins = STUDIES[study].declared.claims[claim].margins
    return STUDIES[study].function("claims", claim)(evidence, strict, **margins)


def judge(study: str, claim: str, evidence: Evidence) -> dict[str, str]:
    """The columns of `verdicts.tsv` that come from one model's tables."""
    evidence, row, tests, lacks = Evidence(evidence.tables), {}, [], []
    for column, strict in [("ours", False), ("control", True)]:
        try:
            tests.append(put_to_test(study, claim, evidence, strict))
            row[column] = tests[-1].figures
        except TooLittleData as lack:
            row[column] = ""
            lacks.append(str(lack))
    if lacks or evidence.shortfalls:
        verdict, reason = TOO_LITTLE, (lacks or evidence.shortfalls)[-1]
    else:
        verdict, reason = _decide(*tests)
    return {**row, "verdict": verdict, "reason": reason, "lens": tests[-1].lens if tests else ""}


def _decide(paper: Test, strict: Test) -> tuple[str, str]:
    """The verdict, and the reason where the claim does not simply hold."""
    verdict = RULE.get((paper.finding, strict.finding), INCONCLUSIVE)
    if verdict == HOLDS:
        return verdict, ""
    if paper.finding == Finding.REFUTED and strict.finding == Finding.SHOWN:
        return verdict, f"The strict test shows it, but the paper's refutes it. {paper.explain()}"
    return verdict, (paper if paper.finding == Finding.REFUTED else strict).explain()


def published_figures(study: str, claim: str, source: str) -> str:
    """The paper's numbers on a claim: for this model if it has them, or else for its main one."""
    published, where = STUDIES[study].published(), STUDIES[study].declared.claims[claim].where
    for name in [source] * (source in published) + list(published)[:1]:
        with suppress(TooLittleData):
            test = put_to_test(study, claim, published[name], strict=False)
            return f"{test.figures} ({name.rpartition('/')[2]})"
    return where and f"No number: read off {where}"


def verdict_rows(study: Study, tables: Mapping[str, pd.DataFrame]) -> list[dict[str, str]]:
    """A study's rows of `verdicts.tsv`, from its tables by name."""
    evidence = {
        model: Evidence(
            {name: t[t["model"] == model] for name, t in tables.items() if "model" in t}
        )
        for model in study.models
    }
    return [
        {
            "study": study.name,
            "claim": claim,
            "model": model,
            "published": published_figures(study.name, claim, study.settings.models[model].source),
            **judge(study.name, claim, evidence[model]),
        }
        for claim in study.declared.claims
        for model in study.models_in(claim)
    ]
