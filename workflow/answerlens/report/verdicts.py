"""A verdict on each claim for each model, by one rule."""

from contextlib import suppress
from typing import Any

from answerlens.errors import NotApplicable, TooLittleData
from answerlens.framework.checks import Finding, Test
from answerlens.framework.evidence import Evidence
from answerlens.framework.study import Study
from answerlens.report.sentences import listed
from answerlens.studies import STUDIES

HOLDS, PAPER_ONLY = "holds", "holds only under the paper's protocol"
FAILS, INCONCLUSIVE, TOO_LITTLE = "does not hold", "inconclusive", "too little data"
NOT_APPLICABLE = "not applicable"
# With their verbs for one claim and for several.
VERDICTS = {
    HOLDS: (HOLDS, "hold"),
    PAPER_ONLY: (PAPER_ONLY, "hold only under the paper's protocol"),
    FAILS: (FAILS, "do not hold"),
    INCONCLUSIVE: ("is inconclusive", "are inconclusive"),
    TOO_LITTLE: ("has too little data", "have too little data"),
    NOT_APPLICABLE: ("is not applicable", "are not applicable"),
}
COLUMNS = ["study", "claim", "model", "published", "ours", "control", "verdict", "reason", "lens"]
FINDS = {
    Finding.SHOWN: "shows it",
    Finding.UNDECIDED: "leaves it open",
    Finding.REFUTED: "refutes it",
}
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


def judge(study: str, claim: str, evidence: Evidence) -> dict[str, Any]:
    """The columns of `verdicts.tsv` that come from one model's tables, and the reason in
    `parts`. `evidence.read` then has the cells that they rest on."""
    evidence, row, tests, lacks = Evidence(evidence.tables, evidence.read), {}, [], []
    for column, strict in [("ours", False), ("control", True)]:
        try:
            tests.append(put_to_test(study, claim, evidence, strict))
            row[column] = tests[-1].figures
        except TooLittleData as lack:
            row[column] = ""
            lacks.append(lack)
    lens = tests[-1].lens if tests else ""
    if unfit := [lack for lack in lacks if isinstance(lack, NotApplicable)]:
        verdict, parts = NOT_APPLICABLE, [str(unfit[-1])]
    elif lacks or evidence.shortfalls:
        # A table's note gives the least for any result, and the claim may need more.
        about = STUDIES[study].declared.claims[claim]
        needs = f"Needs {about.least_data}."
        verdict, parts = TOO_LITTLE, [needs, str(lacks[-1])] if lacks else evidence.shortfalls
        parts += [f"It reads {_lens_name(lens)}."] * bool(lens)
    else:
        verdict = RULE.get((tests[0].finding, tests[1].finding), INCONCLUSIVE)
        parts = [*_reason(*tests), _basis(evidence, lens)]
    reason = " ".join(parts).strip()
    return {**row, "verdict": verdict, "reason": reason, "lens": lens, "parts": parts}


def _reason(paper: Test, strict: Test) -> list[str]:
    """What each test finds, with the checks of the one that decides."""
    deciding = paper if paper.finding == Finding.REFUTED != strict.finding else strict
    parts = []
    for name, test in {"The paper's test": paper, "The strict test": strict}.items():
        parts += [f"{name} {FINDS[test.finding]}."]
        parts += [test.explain()] * (test is deciding)
    return parts


def _basis(evidence: Evidence, lens: str) -> str:
    """The counts and the lens that a verdict rests on."""
    parts = [f"{had:.0f} {unit} ({least} needed)" for unit, (had, least) in evidence.counts.items()]
    parts += [_lens_name(lens)] * bool(lens)
    return f"It rests on {listed(parts)}." * bool(parts)


def _lens_name(lens: str) -> str:
    return "both lenses" if lens == "both" else f"the {lens} lens"


def published_figures(study: str, claim: str, source: str) -> str:
    """The paper's numbers on a claim: for this model if it has them, or else for its main one."""
    published, where = STUDIES[study].published(), STUDIES[study].declared.claims[claim].where
    for name in [source] * (source in published) + list(published)[:1]:
        with suppress(TooLittleData):
            test = put_to_test(study, claim, published[name], strict=False)
            return f"{test.figures} ({name.rpartition('/')[2]})"
    return where and f"No number: read off {where}"


def verdict_row(study: Study, claim: str, model: str, evidence: Evidence) -> dict[str, Any]:
    """A row of `verdicts.tsv`, from that model's tables."""
    published = published_figures(study.name, claim, study.settings.models[model].source)
    about = {"study": study.name, "claim": claim, "model": model, "published": published}
    return about | judge(study.name, claim, evidence)
