"""The test of the paper's proposal. study.yaml puts it into words."""

from answerlens.framework.checks import Check, Test
from answerlens.framework.evidence import Evidence, formatted


def weak_training(
    evidence: Evidence, strict: bool, lead: float, questions: int, seeds: int
) -> Test:
    row = evidence.row("layer_training", layers="weak")
    evidence.require(row["questions"], questions, "held-out questions")
    evidence.require(row["seeds"], seeds, "seeds")
    bounds = {"above": 0, "negligible": lead}
    gain = Check.of("the gain over no training", row, "over_none", "+.3f", **bounds)
    if not strict:
        rise = formatted(row, "text_loss_rise", "+.3f")
        return Test([gain], f"The loss on general text changes by {rise}.")
    return Test(
        [gain, Check.of("the lead over random layers", row, "over_random", "+.3f", **bounds)],
        f"The lead over all layers is {formatted(row, 'over_all', '+.3f')}.",
    )
