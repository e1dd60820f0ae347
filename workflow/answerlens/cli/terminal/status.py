"""How far a run is. A job's progress is read from its log, which a cluster's nodes share too."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from answerlens.io.progress import Step, logged_messages

MODEL_JOB_WEIGHT = 20  # about how many other jobs take as long as one that runs a model
SHARE_FOR_ESTIMATE = 0.1  # of the work, before which no time left is given


@dataclass
class Stage:
    name: str
    jobs: int = 0
    done: int = 0
    weight: int = 0
    weight_done: int = 0


@dataclass
class Job:
    name: str
    stage: Stage
    weight: int
    logs: list[Path]  # its own comes first
    remote: bool
    started: float = field(default_factory=time.monotonic)
    began: bool = False  # whether it has opened its log
    step: Step | None = None
    step_seen: float = 0
    share: float = 0  # of its work that is done
    error: str = ""  # as its log gives it
    ending: str = ""  # how it failed, as Snakemake or the cluster saw it
    _stamp: int | None = field(init=False)

    def __post_init__(self) -> None:
        self._stamp = self._log_stamp()  # an earlier try's log may still be there

    def read_log(self, ended: bool = False) -> list[str]:
        """Takes in what the log says, if it has changed. Returns its warnings."""
        if (stamp := self._log_stamp()) is None or (stamp == self._stamp and not ended):
            return []
        self._stamp, self.began = stamp, True
        messages = logged_messages(self.logs[0])
        steps = list(filter(None, map(Step.parse, messages)))
        if steps and steps[-1] != self.step:
            self.step, self.step_seen = steps[-1], time.monotonic()
            # More steps may follow, and the results have still to be written.
            self.share = max(self.share, 0.8 * self.step.done / max(1, self.step.total))
        self.error = next((text for text in messages if text.startswith("Error: ")), "")
        return [text for text in messages if text.startswith("Warning: ")]

    def seconds_left(self) -> float | None:
        """In its present step. The log has a line only every few seconds."""
        if self.step is None or self.step.seconds_left is None:
            return None
        return max(0, self.step.seconds_left - (time.monotonic() - self.step_seen))

    def _log_stamp(self) -> int | None:
        try:
            return self.logs[0].stat().st_mtime_ns
        except OSError:
            return None


@dataclass
class Status:
    stages: dict[str, Stage] = field(default_factory=dict)
    running: dict[int, Job] = field(default_factory=dict)  # by Snakemake's numbers
    failed: dict[int, Job] = field(default_factory=dict)
    activity: str = "Planning"  # while no job is known
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def share(self, stage: Stage | None = None) -> float:
        """Of the work of a stage or of the run, the part that is done."""
        stages = [stage] if stage else list(self.stages.values())
        done = sum(each.weight_done for each in stages)
        begun = sum(job.share * job.weight for job in self.running.values() if job.stage in stages)
        return (done + begun) / max(1, sum(each.weight for each in stages))

    def summary(self) -> str:
        return ", ".join(self._summary_parts())

    def _summary_parts(self) -> Iterator[str]:
        stages, share = self.stages.values(), self.share()
        yield f"{sum(each.done for each in stages)} of {sum(each.jobs for each in stages)} jobs"
        yield f"{clock(self.seconds)} spent"
        if self.failed:
            yield f"{len(self.failed)} failed"
        elif SHARE_FOR_ESTIMATE <= share < 1:
            steps = [job.seconds_left() or 0 for job in self.running.values()]
            minutes = round(max([self.seconds * (1 - share) / share, *steps]) / 60)
            rough = f"{minutes} min" if minutes < 120 else f"{round(minutes / 60)} h"
            yield f"roughly {rough} left" if minutes else "under a minute left"


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
