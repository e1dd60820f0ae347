"""What a study gives to `answerlens compare`: one model's results, item by item."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

type FindResult = Callable[[str], Path]  # from a path in a study's folder, with `{model}`


@dataclass(frozen=True)
class Items:
    """Every frame is indexed by the rows of the study's answers. The columns of `table` are:

    prompt, gold  what identifies an item across runs
    answer        what the model made of it
    right         1 or 0, and missing where the item could not be judged
    unit          items of one unit count as one in a mean
    cluster       what an interval resamples
    subset        a part of the data that gets rows of its own, or empty
    """

    noun: str  # for the items, in the plural
    table: pd.DataFrame
    measures: pd.DataFrame  # a column of numbers for each, under its name in words
    curves: dict[str, pd.DataFrame]  # by their names in words, with a column for each layer
    conditions: dict[str, Any]  # settings that are no part of the prompts, but can move a measure
