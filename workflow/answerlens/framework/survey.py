"""What a study would use in a run, worked out before it starts."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from answerlens.framework.study import Study


class Need(NamedTuple):
    check: Callable[[], object]  # raises InputError if the need is not met
    rule: str = ""  # it counts only where this rule will run
    otherwise: str = ""  # how to go on without it


class Preview(NamedTuple):
    """What `answerlens check` shows of a study's data."""

    counts: pd.DataFrame  # the rows of `selection.tsv`
    prompts: Sequence[str]
    notes: Sequence[str]  # one for each prompt
    remarks: Sequence[str]
    answers: Sequence[str] | None = None  # the prompts' ends that are the model's turn in a chat


class Survey[Own: Study]:
    """Serves `answerlens check`, the check before a run, and the forecast of reruns."""

    def __init__(self, study: Own) -> None:
        self.study = study

    @cached_property
    def files(self) -> list[Path]:
        """The study's data files, or none while any is still to download."""
        files = self.study.files()
        return files if all(path.exists() for path in files) else []

    def preview(self, prompts: int) -> Preview | None:
        """The counts and the first prompts. It is asked for only once the `files` are there."""
        return None

    def texts(self) -> pd.DataFrame | None:
        """The table `Study.texts` as its rule will write it, where that can be told."""
        return None

    def needs(self) -> Iterable[Need]:
        return ()

    def passes(self) -> int:
        """How many times each model reads the texts."""
        return 1

    def states(self) -> float:
        """How many states one pass stores, on the high side."""
        return 0
