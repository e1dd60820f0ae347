"""A run's last words: its verdicts, or why it failed."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from answerlens.cli.terminal.status import Job
from answerlens.studies import STUDIES

LINES_SHOWN = 12  # of the output of a job whose log gives no cause


def verdict_lines(path: Path) -> Iterator[str]:
    """Each claim in `verdicts.tsv`: after its verdict, or above those of several models."""
    from answerlens.io.tables import read_table

    verdicts = read_table(path)
    width = verdicts["verdict"].str.len().max()
    for study, own in verdicts.groupby("study", sort=False):
        models, claims = own["model"].unique(), STUDIES[study].declared.claims
        yield f"\n{STUDIES[study].heading}, on {', '.join(models)}"
        for name, rows in own.groupby("claim", sort=False):
            claim = claims[name].claim if name in claims else name
            if len(models) == 1:
                yield f"  {rows['verdict'].iloc[0]:<{width}}  {claim}"
                continue
            by_verdict = rows.groupby("verdict", sort=False)["model"].agg(", ".join)
            yield f"  {claim}"
            yield "    " + "; ".join(f"{verdict}: {whose}" for verdict, whose in by_verdict.items())


def failure_lines(jobs: Iterable[Job], output: str) -> Iterator[str]:
    """Each cause once, with its jobs and their logs. `output` is all that local jobs printed."""
    by_cause: dict[str, list[Job]] = {}
    for job in jobs:
        by_cause.setdefault(_cause(job, output), []).append(job)
    for cause, alike in by_cause.items():
        yield f"\n{cause}"
        for job in alike:
            logs = ", ".join(shown(log) for log in job.logs if log.exists())
            yield f"  in {job.name}" + f", whose log is {logs}" * bool(logs)


def _cause(job: Job, output: str) -> str:
    if job.error:
        return job.error.partition("\nTraceback")[0]
    # It was killed, or ended before it could open its log. A cluster keeps its output in a file.
    if job.remote:
        output = "".join(log.read_text(errors="replace") for log in job.logs if log.exists())
    last = "".join(f"\n  | {line}" for line in output.splitlines()[-LINES_SHOWN:])
    last = f" The last output{'' if job.remote else ' of any job'}:{last}" * bool(last)
    return f"Error: {job.ending or 'the job failed.'}{last}"


def shown(path: Path) -> str:
    """A path from the working folder, if it lies there."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
