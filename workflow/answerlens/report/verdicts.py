"""A verdict on each claim for each model, by one rule."""

from collections.abc import Mapping
from contextlib import suppress

import pandas as pd

from answerlens.config.settings import Settings
from answerlens.errors import TooLittleData
from answerlens.io.files import read_yaml
from answerlens.io.shipped import ROOT
from answerlens.recall.analysis import claims as recall_claims
from answerlens.report.checks import Finding, Test
from answerlens.report.evidence import Evidence
from answerlens.report.published import SOURCES, published_evidence
from answerlens.subspaces.analysis import claims as subspaces_claims

CLAIMS = read_yaml(ROOT / "workflow/report/claims.yaml")
TESTS = {"subspaces": vars(subspaces_claims), "recall": vars(recall_claims)}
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
    """Calls the claim's function with the margins that claims.yaml states."""
    return TESTS[study][claim](evidence, strict, **CLAIMS[study][claim]["margins"])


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
    """For this model where the paper has them, or else for the paper's main one."""
    for name in [source] * (source in SOURCES[study]) + SOURCES[study][:1]:
        with suppress(TooLittleData):
            test = put_to_test(study, claim, published_evidence(study, name), strict=False)
            return f"{test.figures} ({name.rpartition('/')[2]})"
    return f"No number: read off {CLAIMS[study][claim]['where']}"


def verdict_table(
    settings: Settings, tables: Mapping[str, Mapping[str, pd.DataFrame]]
) -> pd.DataFrame:
    """`tables` holds each study's, by name."""
    rows = []
    for study, own in tables.items():
        evidence = {
            model: Evidence(
                {name: t[t["model"] == model] for name, t in own.items() if "model" in t}
            )
            for model in settings.models_of(study)
        }
        rows += [
            {
                "study": study,
                "claim": claim,
                "model": model,
                "published": published_figures(study, claim, settings.models[model].source),
                **judge(study, claim, evidence[model]),
            }
            for claim in CLAIMS[study]
            for model in evidence
        ]
    return pd.DataFrame(rows)
