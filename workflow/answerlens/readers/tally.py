"""Counting what each rule of a selection removes, so that nothing is left out in silence."""

import pandas as pd

from answerlens.errors import InputError
from answerlens.io.progress import log


class Tally:
    """The rows of a study's `selection.tsv`. `unit` is `question` or `fact`."""

    def __init__(self, unit: str, counts: pd.DataFrame | None = None) -> None:
        self.unit = unit
        self.steps = [] if counts is None else counts.to_dict("records")

    def count_read(self, setting: str, unusable: int, **left: int) -> None:
        """Counts what was read. `unusable` is the number of rows in `left_out.tsv`."""
        self.count("read, without what left_out.tsv lists" if unusable else "read", setting, **left)
        self.steps[0]["removed"] = unusable

    def count(self, rule: str, setting: str, **left: int) -> None:
        """Counts what is `left` after a rule. `setting` is the key that changes the rule."""
        units = f"{self.unit}s"
        removed = self.steps[-1][units] - left[units] if self.steps else 0
        self.steps.append({"rule": rule, "setting": setting, "removed": removed, **left})
        if not left[units]:
            story = "".join(f"\n  {step['rule']}: {step[units]} left" for step in self.steps)
            raise InputError(
                f"No {self.unit} is left after the rule '{rule}'. Check the data, or change "
                f"`{setting}`.{story}"
            )
        if removed > left[units] and not setting.endswith(".limit"):
            log.warning(
                "The rule '%s' removes most of the %s, %d of %d. `%s` changes it.",
                *(rule, units, removed, removed + left[units], setting),
            )

    def counts(self) -> pd.DataFrame:
        return pd.DataFrame(self.steps)
