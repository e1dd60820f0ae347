"""Progress of long steps, as plain lines that suit a terminal shared by jobs and a log alike."""

import logging
import time

from tqdm import tqdm

log = logging.getLogger("answerlens")

SECONDS_BETWEEN_LINES = 10


class Progress:
    """Logs how much of `total` is done: at the start, at the end, and every few seconds between."""

    def __init__(self, task: str, total: int, unit: str) -> None:
        self.task, self.total, self.unit = task, total, unit
        self.done = 0
        self.started = self.shown = time.monotonic()
        log.info("%s: %d %s", task, total, unit)

    def advance(self, count: int = 1) -> None:
        self.done += count
        now = time.monotonic()
        if self.done >= self.total or now - self.shown >= SECONDS_BETWEEN_LINES:
            self.shown = now
            layout = "{n}/{total} {unit} ({percentage:.0f}%), {elapsed} spent, {remaining} left"
            meter = tqdm.format_meter(
                self.done, self.total, now - self.started, unit=self.unit, bar_format=layout
            )
            log.info("%s: %s", self.task, meter)
