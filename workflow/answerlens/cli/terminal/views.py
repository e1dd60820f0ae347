"""A run's status as a live display in a terminal, and as a few plain lines anywhere else."""

import os
import time
from contextlib import suppress
from typing import TextIO

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from answerlens.cli.printable import printable
from answerlens.cli.terminal.status import Job, Status, clock

MOST_JOBS_SHOWN = 8
BAR_WIDTH = 20


class PlainView:
    """A line for each tenth of the work."""

    def __init__(self, stream: TextIO) -> None:
        self.stream, self.tenths = stream, 0

    def say(self, text: str) -> None:
        with suppress(BrokenPipeError):  # as under `| head`, which must not end the run
            print(printable(text), file=self.stream, flush=True)

    def show(self, status: Status) -> None:
        if self.tenths < (tenths := int(10 * status.share())) < 10:
            self.tenths = tenths
            now = ", ".join(dict.fromkeys(job.stage.name for job in status.running.values()))
            self.say(f"{tenths}0% of the work: {status.summary()}" + f" ({now})" * bool(now))

    def close(self) -> None:
        """Leaves its lines."""


class LiveView:
    """A bar for each stage, and for each job that is running."""

    def __init__(self, console: Console) -> None:
        self.console = console
        self.live = Live(
            console=console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self.live.start()

    def say(self, text: str) -> None:
        self.console.print(Text(printable(text)))

    def show(self, status: Status) -> None:
        # rich would ask the standard streams, which now lead to a file.
        columns, lines = os.get_terminal_size(self.console.file.fileno())
        self.console.size = (columns or 80, lines or 24)
        self.live.update(_display(status, self.console.width), refresh=True)

    def close(self) -> None:
        self.live.stop()


def view_on(stream: TextIO, colour: bool) -> PlainView | LiveView:
    console = Console(file=stream, no_color=None if colour else True)
    return LiveView(console) if stream.isatty() and console.is_interactive else PlainView(stream)


def _display(status: Status, width: int) -> RenderableType:
    if not status.stages:
        return Text(f"{printable(status.activity)}  {clock(status.seconds)}", no_wrap=True)
    bar = min(BAR_WIDTH, width // 6)
    names = min(56, max(width // 3, width - 56))
    table = Table.grid(
        Column(width=names, no_wrap=True),
        Column(width=bar),
        Column(ratio=1, no_wrap=True),
        padding=(0, 1),
        expand=True,
    )
    # Those that have begun come first, as a cluster may hold many more in its queue.
    jobs = sorted(status.running.values(), key=lambda job: not job.began)
    for stage in status.stages.values():
        share, count = status.share(stage), f"{stage.done} of {stage.jobs} jobs"
        table.add_row(Text(stage.name, "bold"), ProgressBar(1, share, bar), count)
        for job in jobs[:MOST_JOBS_SHOWN]:
            if job.stage is stage:
                step = job.step and ProgressBar(job.step.total, job.step.done, bar)
                table.add_row(Text(f"  {job.name}"), step, Text(_doing(job), "dim"))
    if len(jobs) > MOST_JOBS_SHOWN:
        table.add_row(f"  and {len(jobs) - MOST_JOBS_SHOWN} more")
    return Group(table, Text(status.summary(), "red" if status.failed else "", no_wrap=True))


def _doing(job: Job) -> str:
    if job.step is None:
        state = "submitted" if job.remote and not job.began else "running"
        return f"{state}, {clock(time.monotonic() - job.started)}"
    step, left = job.step, job.seconds_left()
    time_left = f"{clock(left)} left, " if left else ""
    return printable(f"{time_left}{step.task}: {step.done}/{step.total} {step.unit}")
