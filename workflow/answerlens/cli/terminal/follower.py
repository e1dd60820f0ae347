"""From Snakemake's log records to a run's status, and from there to the screen."""

import logging
import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from snakemake_interface_logger_plugins.common import LogEvent

from answerlens.cli.printable import printable
from answerlens.cli.terminal.ending import failure_lines, shown, verdict_lines
from answerlens.cli.terminal.status import MODEL_JOB_WEIGHT, Job, Stage, Status, clock
from answerlens.cli.terminal.views import LiveView, PlainView, view_on
from answerlens.io.credentials import without_secrets
from answerlens.io.progress import log
from answerlens.planning.wiring import Wiring
from answerlens.studies import STUDIES

# By how the name of a rule's file begins. The last takes all the rest.
STAGES = {"fetch": "Downloads", **{name: study.heading for name, study in STUDIES.items()}}
STAGES[""] = "Figures and report"
SECONDS_BETWEEN_FRAMES = 0.5
OUTPUT_KEPT = 8000  # bytes
# Snakemake's errors that only say that a job has failed, and how its process ended.
JOB_FAILED = re.compile(r"^Exiting because a job|At least one job did not|CalledProcessError in")
USERS_FAULT = re.compile(r'(?s)^WorkflowError[^\n]*:\n(.*?)(\n  File ".*)?\Z')  # less its traceback
PROCESS_END = re.compile(r"(returned non-zero exit status \d+|died with <.*?>)")


class Follower(logging.Handler):
    """Follows one run. From its start until this context ends, all that the process and its jobs
    print goes to a nameless file, which only a failure opens."""

    def __init__(self, colour: bool = True) -> None:
        super().__init__(logging.WARNING)
        self.colour, self.status, self.interrupted = colour, Status(), False
        self.view: PlainView | LiveView | None = None
        self.errors: list[str] = []
        self.output = self.process_end = ""
        self._said: set[str] = set()
        self._undo, self._ended = ExitStack(), threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        with self._undo, self.lock:  # type: ignore[union-attr]
            if self.view:
                self.view.close()

    def emit(self, record: logging.LogRecord) -> None:
        """Shows a warning of the package's own, from the checks before the run."""
        self._say_once(f"Warning: {record.getMessage()}")

    def hear(self, record: Any) -> None:
        """Takes one of Snakemake's records, which has its formatted `text`."""
        with self.lock:  # type: ignore[union-attr]
            match getattr(record, "event", None):
                case LogEvent.WORKFLOW_STARTED:
                    self._begin()
                case LogEvent.RUN_INFO:
                    self._plan(record.stats)
                case LogEvent.JOB_INFO:
                    self._start_job(record)
                case LogEvent.JOB_FINISHED if job := self._end_job(record.job_id):
                    job.stage.done += 1
                    job.stage.weight_done += job.weight
                case LogEvent.JOB_ERROR:
                    self._fail_job(record)
                case _ if not hasattr(record, "recap"):
                    self._take_message(record)

    def conclude(self, succeeded: bool) -> None:
        """Prints how the run ended."""
        for line in self._success() if succeeded else self._failure():
            print(printable(without_secrets(line)), file=sys.stdout if succeeded else sys.stderr)

    def _begin(self) -> None:
        self.here = Path.cwd()  # where `--directory` has led
        screen = os.fdopen(os.dup(2), "w", encoding=sys.stderr.encoding, errors="replace")
        self.view = view_on(screen, self.colour)
        captured = self._undo.enter_context(tempfile.TemporaryFile("a+b"))  # noqa: SIM115
        self._undo.callback(self._keep_output, captured)
        for number, stream in [(1, sys.stdout), (2, sys.stderr)]:
            stream.flush()
            self._undo.callback(os.dup2, os.dup(number), number)
            self._undo.callback(stream.flush)
            os.dup2(captured.fileno(), number)
        log.addHandler(self)
        self._undo.callback(log.removeHandler, self)
        threading.Thread(target=self._refresh, daemon=True).start()

    def _keep_output(self, captured: Any) -> None:
        captured.seek(max(0, captured.seek(0, os.SEEK_END) - OUTPUT_KEPT))
        self.output = captured.read().decode(errors="replace")

    def _refresh(self) -> None:
        while not self._ended.wait(SECONDS_BETWEEN_FRAMES):
            with self.lock:  # type: ignore[union-attr]
                if self.view and not self._ended.is_set():
                    for job in self.status.running.values():
                        self._say_once(*job.read_log())
                    self.view.show(self.status)

    def _plan(self, counts: dict[str, int]) -> None:
        stages = {name: Stage(name) for name in STAGES.values()}
        self.rules: dict[str, tuple[Stage, int]] = {}
        for rule in Wiring.latest.workflow.rules:
            if rule.output and (count := counts.get(rule.name)):
                file = Path(rule.snakefile).name
                stage = stages[next(STAGES[start] for start in STAGES if file.startswith(start))]
                weight = MODEL_JOB_WEIGHT if "device" in rule.resources else 1
                stage.jobs, stage.weight = stage.jobs + count, stage.weight + count * weight
                self.rules[rule.name] = stage, weight
        self.status.stages = {name: stage for name, stage in stages.items() if stage.jobs}
        jobs = sum(stage.jobs for stage in stages.values())
        self._say_once(f"{jobs} job{'s' * (jobs != 1)} to run, for {Wiring.latest.folder}")

    def _start_job(self, record: Any) -> None:
        if record.rule_name in self.rules:
            name = " ".join(filter(None, [record.rule_name, *record.wildcards.values()]))
            logs = [self.here / path for path in record.log]
            remote = Wiring.latest.workflow.non_local_exec and not record.local
            self.status.failed.pop(record.jobid, None)  # it is being tried again
            self.status.running[record.jobid] = Job(
                name, *self.rules[record.rule_name], logs, remote
            )

    def _end_job(self, number: int) -> Job | None:
        if job := self.status.running.pop(number, None):
            self._say_once(*job.read_log(ended=True))
        return job

    def _fail_job(self, record: Any) -> None:
        if (job := self._end_job(record.jobid)) and not self.interrupted:
            job.logs = [self.here / path for path in record.log]
            job.ending = (record.rule_msg or self.process_end).strip()
            self.status.failed[record.jobid] = job
            self._say_once(f"Failed: {job.name}. See {shown(job.logs[0])}")

    def _take_message(self, record: Any) -> None:
        if record.levelno >= logging.ERROR:
            if ended := PROCESS_END.search(record.text):
                self.process_end = f"the job's process {ended[1]}."
            if not JOB_FAILED.search(record.text):
                self.errors.append(USERS_FAULT.sub(r"Error: \1", record.text))
        elif record.levelno >= logging.WARNING:
            self._say_once(record.text)
        elif record.text.startswith("Terminating processes on user request"):
            self.interrupted = True
            self._say_once("Stopping the jobs.")
        elif self.view:
            self.status.activity = record.text.partition("\n")[0]
        elif record.funcName != "execute_workflow":  # no run follows, as under `--unlock`
            PlainView(sys.stderr).say(record.text)

    def _say_once(self, *texts: str) -> None:
        for text in texts:
            if text not in self._said:
                self._said.add(text)
                (self.view or PlainView(sys.stderr)).say(without_secrets(text))

    def _success(self) -> Iterator[str]:
        if not self.view:
            return
        run = Wiring.latest
        folder = self.here / run.folder
        yield f"Done in {clock(self.status.seconds)}." if self.status.stages else "Nothing to do."
        if any(job.rule.name == "write_report" for job in run.workflow.dag.jobs):
            yield from verdict_lines(folder / "verdicts.tsv")
            yield f"\nOpen {shown(folder / 'report.html')}"
        else:
            yield f"The results are in {shown(folder)}"

    def _failure(self) -> Iterator[str]:
        yield from failure_lines(self.status.failed.values(), self.output)
        if not self.interrupted:
            yield from self.errors
        if any(stage.done for stage in self.status.stages.values()) or self.interrupted:
            first = "" if self.interrupted else "fix the cause, and "
            yield f"\nThe run has stopped. What is finished is kept: {first}run it again to go on."
