"""The second paper's claims and numbers. study.yaml puts each function into words."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from answerlens.errors import NotApplicable, TooLittleData
from answerlens.framework.checks import Check, Finding, Test
from answerlens.framework.evidence import Evidence, formatted, p_value
from answerlens.io.files import read_yaml
from answerlens.recall.analysis.association import cramers_v
from answerlens.recall.measure.positions import NO_MODULES

CHANCE = 0.5  # of accuracy on balanced queries
WOULD = {Finding.SHOWN: "show it", Finding.UNDECIDED: "not decide", Finding.REFUTED: "refute it"}
# By the `queries` of a contrast. Of those on `known`, claims read only the ablation's.
PAIRS = {
    "direct": "direct pairs",
    "paper": "pairs by the paper's grading",
    "known": "ablated pairs",
}
PAPER = read_yaml(Path(__file__).parents[1] / "published.yaml")


def surfacing(evidence: Evidence, strict: bool, ratio: float, pairs: int, surfaced: int) -> Test:
    if not strict:
        fail, suc = (evidence.row("table2_ranks", queries="paper", kind=k) for k in ("fail", "suc"))
        name = "how often the right token is in the top 1, as a ratio of wrong to correct queries"
        shares = [formatted(row, "top1", ".2f") for row in (fail, suc)]
        return Test(
            [Check.of(name, fail, "top1_ratio", ".2f", below=ratio)],
            "It is there in {} of wrong queries and {} of correct ones.".format(*shares),
            "logit",
        )
    # With few of them, a bootstrap would be sure of a ratio of 0.
    correct = _contrast(evidence, "surfacing_correct", "direct", pairs)
    evidence.require(correct["count"], surfaced, "direct pairs whose correct query surfaces it")
    name = "how often it comes first, as a ratio of wrong to correct queries"
    return _ratio(evidence, name, "surfacing_ratio", "direct", ratio, pairs)


def late_mlp(evidence: Evidence, strict: bool, logit: float, pairs: int) -> Test:
    names = {"late_mlp_fail": "what is added to the right token's logit in the wrong query"}
    names |= {"late_mlp_difference": "that less the same in the correct query"} if strict else {}
    checks = [
        Check.of(name, row, "value", "+.2f", below=0, negligible=logit)
        for contrast, name in names.items()
        for row in [_contrast(evidence, contrast, "direct" if strict else "paper", pairs)]
    ]
    return Test(checks, "In direct pairs." * strict, "logit")


def subject(evidence: Evidence, strict: bool, share: float, pairs: int) -> Test:
    if not strict:
        row = _contrast(evidence, "subject_effect", "known", pairs)
        return Test(
            [Check.of("the Suc. token's loss less the Hal. token's", row, "value", "+.3g", above=0)]
        )
    row = _contrast(evidence, "subject_effect_relative", "known", pairs)
    name = "the effect as a share of the clean probability"
    return Test([Check.of(name, row, "value", "+.3f", above=0, negligible=share)])


def abrupt_rise(evidence: Evidence, strict: bool, ratio: float, pairs: int) -> Test:
    name = "the Hal. token's largest rise as a ratio to the Suc. token's"
    queries = "direct" if strict else "paper"
    return _ratio(evidence, name, "rise_ratio", queries, ratio, pairs)


def detection(evidence: Evidence, strict: bool, accuracy: float, lead: float, queries: int) -> Test:
    best = _detectors(evidence, strict, queries).iloc[0]
    checks = [Check.of("the best svm's accuracy", best, "accuracy", ".3f", above=accuracy)]
    context = f"On {best['tested']:.0f} queries." if "tested" in best else ""
    if strict:
        name = "its lead over the best shortcut"
        checks.append(Check.of(name, best, "over_shortcut", "+.3f", above=0, negligible=lead))
        shortcut = _detectors(evidence, strict, queries, "shortcut").iloc[0]
        sees = shortcut["features"].replace("_", " ")
        context += f" That shortcut ({sees}) reaches {formatted(shortcut, 'accuracy')}."
    return Test(checks, context, best["features"])


def both_lenses(evidence: Evidence, strict: bool, tie: float, queries: int) -> Test:
    rows = _detectors(evidence, strict, queries).set_index("features")
    if "both" not in rows.index:
        raise NotApplicable("The model has no tuned lens. Set its `tuned_lens` to train.")
    both, bounds = rows.loc["both"], {"above": 0, "negligible": tie} if strict else {"above": -tie}
    checks = [
        Check.of("the accuracy with both", both, "accuracy", ".3f", above=CHANCE),
        Check.of("its lead over the better lens", both, "over_svm", "+.3f", **bounds),
    ]
    alone = (f"{name} {formatted(row, 'accuracy')}" for name, row in rows.drop("both").iterrows())
    return Test(checks, f"Alone: {', '.join(alone)}.", "both")


def error_kind(evidence: Evidence, strict: bool, association: float, errors: int) -> Test:
    row = evidence.row("table1_error_kinds")
    if not strict:
        check = Check.of("Cramér's V", row, "cramers_v", ".2f", below=association)
        return Test([check], f"Chi-squared p = {p_value(row['p'])}.")
    evidence.require(row["compared"], errors, "errors in templates that span several bins")
    check = Check.of("V within templates", row, "within_template", ".2f", below=association)
    about = f"sorted by {row['labelled_by']}, against {row['source']}"
    return Test([check], f"In {row['compared']:.0f} errors {about}.")


def error_rate(evidence: Evidence, strict: bool, correlation: float, facts: int) -> Test:
    row = evidence.row("popularity_correlation")
    evidence.require(row["facts"], facts, "facts of known popularity")
    name = "Spearman's ρ " + ("within relations" if strict else "with the share correct")
    column = "within_relation" if strict else "correlation"
    check = Check.of(name, row, column, "+.2f", above=-correlation, below=correlation)
    return Test([check], f"Against {row['source']}." * strict)


def _contrast(evidence: Evidence, contrast: str, queries: str, pairs: int) -> pd.Series:
    try:
        row = evidence.row("contrasts", contrast=contrast, queries=queries)
    except TooLittleData as lack:  # a table's note has lost its type
        raise (NotApplicable(NO_MODULES) if str(lack) == NO_MODULES else lack) from None
    evidence.require(row["pairs"], pairs, PAIRS[queries])
    return row


def _ratio(
    evidence: Evidence, name: str, contrast: str, queries: str, below: float, pairs: int
) -> Test:
    """The test of a ratio under the paper's lens for it, with what the other lens would say."""
    row = _contrast(evidence, contrast, queries, pairs)
    context = "In direct pairs." * (queries == "direct")
    with suppress(TooLittleData):
        other = evidence.row("contrasts", contrast=f"{contrast}_other_lens", queries=queries)
        aside = Check.of(f"With the {other['lens']} lens", other, "value", ".2f", below=below)
        context += f" {aside}, which would {WOULD[aside.finding]}."
    return Test([Check.of(name, row, "value", ".2f", below=below)], context.strip(), row["lens"])


def _detectors(evidence: Evidence, strict: bool, queries: int, kind: str = "svm") -> pd.DataFrame:
    """Table 3's rows of one kind of detector on known facts, the most accurate first."""
    protocol = "label_free" if strict else "paper"
    rows = evidence.rows("table3_detection", protocol=protocol, queries="known", detector=kind)
    rows = rows.sort_values("accuracy", ascending=False, kind="stable")
    if strict:
        evidence.require(rows.iloc[0]["tested"], queries, "balanced queries")
    return rows


def _published(source: str) -> Evidence:
    """The paper's numbers on a model, in the shape of a run's tables, for the same tests."""
    svm = {"protocol": "paper", "queries": "known", "detector": "svm"}
    accuracies = PAPER["table3"][source]
    lead = accuracies["both"] - max(accuracies["logit"], accuracies["tuned"])
    tables = {
        "table3_detection": [
            {
                **svm,
                "features": name,
                "accuracy": value,
                "over_svm": lead if name == "both" else None,
            }
            for name, value in accuracies.items()
        ]
    }
    if source == next(iter(PAPER["table3"])):  # the main model
        shares, counts = PAPER["table2"]["top1"], pd.DataFrame(PAPER["table1"])
        tables["table2_ranks"] = [
            {"queries": "paper", "kind": kind, "top1": share, "top1_ratio": share / shares["suc"]}
            for kind, share in shares.items()
        ]
        association = cramers_v(np.array([counts])).named("cramers_v")
        tables["table1_error_kinds"] = [{**association, "p": chi2_contingency(counts).pvalue}]
    return Evidence(tables)


PUBLISHED = {source: _published(source) for source in PAPER["table3"]}
