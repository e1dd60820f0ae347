"""The first paper's claims and numbers. study.yaml puts each function into words."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil, floor, nan
from pathlib import Path

import pandas as pd

from answerlens.framework.checks import Check, Test
from answerlens.framework.evidence import Evidence, formatted
from answerlens.io.files import read_yaml
from answerlens.subspaces.analysis.similarity import GROUPS

# A model that reads no passage may still know what is true. These two cannot.
KNOW_NOTHING = ("wording", "random_weights")
PAPER = read_yaml(Path(__file__).parents[1] / "published.yaml")
LAYERS, GROUP_SIZE = 32, 5


def own_group(evidence: Evidence, strict: bool, lead: float, questions: int) -> Test:
    variant, p = ("cross_family", "permutation_p") if strict else ("paper", "p")
    checks = []
    for group in GROUPS:
        row = evidence.row("table6_tests", variant=variant, group=group)
        checks += [
            Check.of(f"the {group} answers' gap", row, "gap", "+.3g", above=0),
            Check.significance(f"its {'permutation' if strict else 't-test'} p", row[p]),
        ]
    if not strict:
        return Test(checks)
    evidence.require(row["questions"], questions, "questions")
    rates = evidence.rows("controls")
    context = f"Own-group rate {formatted(evidence.row('controls', condition='model'), 'rate')}."
    for _, control in rates[rates["condition"] == "no_passage"].iterrows():
        context += f" Its lead over no passage is {formatted(control, 'lead', '+.3f')}."
    return Test([*checks, *_leads(rates, "", lead)], context)


def gap_peak(
    evidence: Evidence, strict: bool, middle: Sequence[float], lead: float, questions: int
) -> Test:
    if not strict:
        return _modes(evidence, middle, "table7_group_dif", variant="paper")
    peaks = {f"{group}_gap": f"the {group} answers' largest gap" for group in GROUPS}
    return _peaks(evidence, peaks, middle, lead, questions)


def lowest_similarity(
    evidence: Evidence, strict: bool, middle: Sequence[float], lead: float, questions: int
) -> Test:
    if not strict:
        return _modes(evidence, middle, "appendix_e_layers", criterion="min_abs")
    return _peaks(evidence, {"cosine_distance": "the lowest similarity"}, middle, lead, questions)


def _leads(rates: pd.DataFrame, where: str, negligible: float) -> list[Check]:
    """The model's lead in own-group rate over each control that knows nothing. With none,
    wording alone could explain the gap, so the lead is unknown and the claim cannot hold."""
    controls = rates[rates["condition"].isin(KNOW_NOTHING)]
    if controls.empty:
        name = f"the lead over wording{where}"
        return [Check(name, "not measured (see `subspaces.controls`)", nan, nan, nan, above=0)]
    return [
        Check.of(name, row, "lead", "+.3f", above=0, negligible=negligible)
        for _, row in controls.iterrows()
        for name in [f"the lead over {row['condition'].replace('_', ' ')}{where}"]
    ]


def _in_middle(name: str, row: pd.Series, column: str, middle: Sequence[float]) -> Check:
    first, last = ceil(middle[0] * row["layers"]), floor(middle[1] * row["layers"])
    return Check.of(name, row, column, ".0f", above=first - 1, below=last + 1)


def _modes(evidence: Evidence, middle: Sequence[float], table: str, **wanted: str) -> Test:
    rows = [evidence.row(table, group=group, **wanted) for group in GROUPS]
    shares = " and ".join(f"{row['count']:.0f} of {row['of']:.0f}" for row in rows)
    return Test(
        [_in_middle(f"the {r['group']} answers' commonest layer", r, "mode", middle) for r in rows],
        f"Of {rows[0]['layers']:.0f} layers, in {shares} cases.",
    )


def _peaks(
    evidence: Evidence, names: dict[str, str], middle: Sequence[float], lead: float, questions: int
) -> Test:
    """Where all states spread out, any gap grows and all similarities fall, with random weights
    too. So the layer of a peak must also tell the groups apart, and better than the controls."""
    checks, layers = [], []
    for measure, name in names.items():
        row = evidence.row("peaks", measure=measure)
        evidence.require(row["questions"], questions, "questions")
        layers.append(layer := int(row["layer"]))
        checks += [
            _in_middle(f"the layer of {name}", row, "layer", middle),
            Check.of(f"the gap at layer {layer}", row, "gap", "+.3g", above=0),
        ]
    leads = [
        check
        for layer in dict.fromkeys(layers)
        for rates in [evidence.rows("controls_by_layer", layer=layer)]
        for check in _leads(rates, f" at layer {layer}", lead)
    ]
    return Test([*checks, *leads])


def _published(source: str) -> Evidence:
    """The paper's numbers on a model, in the shape of a run's tables, for the same tests."""
    tables = defaultdict(list)
    means, questions = PAPER["table5"][source], PAPER["table3"]["questions"]
    for group in ("true", "false"):
        key, about = f"{group}_answers", {"group": group, "variant": "paper", "layers": LAYERS}
        gap = means[f"{group}_own"] - means["cross"]
        tables["table6_tests"].append({**about, "gap": gap, "p": PAPER["table6"][source][key]})
        mode, count = PAPER["table7"][source][key]
        tables["table7_group_dif"].append({**about, "mode": mode, "count": count, "of": questions})
        mode, count = PAPER["appendix_e"][source][key]["min_abs"]
        lowest = {"criterion": "min_abs", "mode": mode, "count": count}
        tables["appendix_e_layers"].append({**about, **lowest, "of": GROUP_SIZE * questions})
    return Evidence(tables)


PUBLISHED = {source: _published(source) for source in PAPER["table5"]}
