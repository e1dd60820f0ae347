"""Progress of long steps, as plain lines that suit a terminal shared by jobs and a log alike."""

import logging
import re
import time
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

log = logging.getLogger("answerlens")

SECONDS_BETWEEN_LINES = 10
_STEP = re.compile(
    r"([^:\n]+): (?:(\d+)/)?(\d+) ([\w ]+)(?: \(\d+%\), .* spent, ([\d:]+|\?) left)?"
)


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


class Step(NamedTuple):
    """What one line of a `Progress` says."""

    task: str
    done: int
    total: int
    unit: str
    seconds_left: int | None

    @classmethod
    def parse(cls, message: str) -> Step | None:
        if not (found := _STEP.fullmatch(message)) or found[1] in ("Warning", "Error"):
            return None
        task, done, total, unit, left = found.groups()
        parts = re.findall(r"\d+", left or "")[::-1]
        seconds = sum(int(part) * 60**place for place, part in enumerate(parts)) if parts else None
        return cls(task, int(done or 0), int(total), unit, seconds)


class LogFormat(logging.Formatter):
    """A job's log: each message after its time, and a warning marked as one."""

    def format(self, record: logging.LogRecord) -> str:
        mark = "Warning: " * (record.levelno == logging.WARNING)
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {mark}{super().format(record)}"


def logged_messages(path: Path) -> list[str]:
    """The messages of a log in `LogFormat`, which its job may be writing or deleting."""
    try:
        text = path.read_text("utf-8", errors="replace")
    except OSError:
        return []
    whole = text.rpartition("\n")[0]
    return re.split(r"(?:^|\n)\d{4}-\d\d-\d\d \d\d:\d\d:\d\d ", whole)[1:]
