"""What the probes can show. study.yaml puts each function into words."""

from math import nan

from answerlens.framework.checks import Check, Test
from answerlens.framework.evidence import Evidence, formatted
from answerlens.subspaces.analysis.claims import KNOW_NOTHING


def answer_probe(evidence: Evidence, strict: bool, lead: float, texts: int) -> Test:
    wanted = {"data": "questions", "protocol": "held_out"}
    evidence.require(evidence.row("probes", **wanted)["texts"], texts, "answers")
    return _beats_controls(evidence, strict, lead, **wanted)


def topic_probe(evidence: Evidence, strict: bool, lead: float, topics: int) -> Test:
    wanted = {"data": "statements", "protocol": "new_topics"}
    evidence.require(evidence.row("probes", **wanted)["units"], topics, "topics")
    return _beats_controls(evidence, strict, lead, **wanted)


def negation_probe(evidence: Evidence, strict: bool, lead: float, texts: int) -> Test:
    wanted = {"data": "statements", "protocol": "negated"}
    evidence.require(evidence.row("probes", **wanted)["texts"], texts, "negated statements")
    return _beats_controls(evidence, strict, lead, **wanted)


def _beats_controls(evidence: Evidence, strict: bool, lead: float, **wanted: str) -> Test:
    rows = {row["probe"]: row for _, row in evidence.rows("probes", **wanted).iterrows()}
    own = rows["logistic"]
    checks = [Check.of("the probe's accuracy", own, "accuracy", ".3f", above=0.5, negligible=lead)]
    if not strict:
        return Test(checks, f"The mass-mean probe has {formatted(rows['mass_mean'], 'accuracy')}.")
    names = {
        "wording": "wording",
        "random_weights": "random weights",
        "shuffled": "shuffled labels",
    }
    checks += [
        Check.of(f"its lead over {name}", row, "logistic_lead", "+.3f", above=0, negligible=lead)
        for probe, name in names.items()
        if (row := rows.get(probe)) is not None
    ]
    if rows.keys().isdisjoint(KNOW_NOTHING):  # then wording alone could explain the accuracy
        lack = "not measured (see `subspaces.controls`)"
        checks.append(Check("its lead over wording", lack, nan, nan, nan, above=0))
    return Test(checks)
