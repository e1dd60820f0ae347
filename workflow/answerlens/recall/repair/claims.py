"""The claim on repair. study.yaml puts it into words."""

import pandas as pd

from answerlens.framework.checks import Check, Test
from answerlens.framework.evidence import Evidence, formatted


def lens_repairs(evidence: Evidence, strict: bool, lead: float, subjects: int) -> Test:
    def subset(queries: str) -> pd.Series:
        row = evidence.row("repair_subsets", queries=queries, decoder="answerlens")
        evidence.require(row["subjects"], subjects, f"held-out subjects with {queries} queries")
        return row

    if not strict:
        row = subset("known")
        name = "the net share of greedy's errors on known facts that it removes"
        return Test(
            [Check.of(name, row, "errors_removed", "+.3f", above=0, negligible=lead)],
            f"It fixes {row['fixed']:.0f} answers and breaks {row['broken']:.0f}.",
        )
    every = evidence.row("repair", decoder="answerlens")
    leads = [
        ("its lead in accuracy over greedy", every, "over_greedy"),
        ("its lead over the ban on function words", every, "over_control"),
        ("that lead in direct queries", subset("direct"), "over_control"),
    ]
    beyond_prior = formatted(every, "over_less_prior", "+.3f")
    return Test(
        [Check.of(*each, "+.3f", above=0, negligible=lead) for each in leads],
        f"Its lead over “less_prior”, which reads no inner layer: {beyond_prior}.",
    )
