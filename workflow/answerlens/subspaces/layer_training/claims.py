"""The test of the paper's proposal. study.yaml puts it into words."""

from answerlens.framework.checks import Check, Test
from answerlens.framework.evidence import Evidence, formatted


def weak_training(
    evidence: Evidence, strict: bool, lead: float, harm: float, questions: int, seeds: int
) -> Test:
    row = evidence.row("layer_training", layers="weak")
    evidence.require(row["questions"], questions, "held-out questions")
    evidence.require(row["seeds"], seeds, "seeds")
    bounds = {"above": 0, "negligible": lead}
    gain = Check.of("the gain over no training", row, "over_none", "+.3f", **bounds)
    cost = Check.of("the rise in text loss", row, "text_loss_rise", "+.3f", below=harm)
    if not strict:
        return Test([gain, cost])
    return Test(
        [gain, cost, Check.of("the lead over random layers", row, "over_random", "+.3f", **bounds)],
        f"The lead over all layers is {formatted(row, 'over_all', '+.3f')}.",
    )
