"""What `answerlens run` prints, in a terminal and in a pipe."""

import logging
import os
import pty
import re
import signal
import subprocess
import termios
import time

import pandas as pd
import pytest

from answerlens.cli.launch import snakemake_arguments
from answerlens.cli.terminal.ending import failure_lines, verdict_lines
from answerlens.cli.terminal.status import Job, Stage, Status
from answerlens.io import progress
from answerlens.io.shipped import ROOT
from answerlens.io.tables import write_table
from project import Project
from scripted_server import Response, ScriptedServer


def piped(project, *arguments):
    return subprocess.run(
        project.own_command(*arguments),
        cwd=project.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def test_a_run_ends_with_its_verdicts_also_when_nothing_is_to_do(copied):
    (copied.results / "verdicts.tsv").unlink()
    first, second = piped(copied), piped(copied)
    assert (first.returncode, second.returncode) == (0, 0), first.stdout
    assert re.match(r"1 job to run, for results/mine\nDone in", first.stdout)
    assert second.stdout.startswith("Nothing to do.\n")
    for lines in (first.stdout.splitlines(), second.stdout.splitlines()):
        shown = [line.split("  ")[1] for line in lines if line.startswith("  ")]
        assert shown == copied.table("verdicts.tsv")["verdict"].tolist()
        assert lines[-1] == "Open results/mine/report.html"


def test_a_failure_gives_its_cause_and_its_log(copied):
    answers = "recall/tiny/answers.tsv"
    write_table(copied.table(answers).assign(known=0), copied.results / answers)
    done = piped(copied, "recall/tiny/pairs.tsv")
    assert done.returncode == 1
    assert done.stdout.count("Error: No known fact is left: none of the 28 facts") == 1
    assert "pair_queries tiny, whose log is results/mine/logs/pair_queries/tiny.log" in done.stdout
    assert len(done.stdout.splitlines()) < 10


def test_a_wrong_setting_is_one_line(tmp_path):
    done = piped(Project(tmp_path, {"seeds": 1}))
    assert done.returncode == 1
    assert re.fullmatch(r"Error: .*my.yaml: unknown key 'seeds'.*\n", done.stdout)


def test_a_terminal_shows_a_jobs_progress_and_is_restored_after_ctrl_c(tmp_path):
    def never_reply(request):
        time.sleep(3 * (request.method == "POST"))
        return Response({"data": [{"id": "r"}]}, status=200 if request.method == "GET" else 503)

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (30, 120))
    with ScriptedServer(never_reply) as server:
        augment = {"model": "r", "base_url": f"{server.url}/v1"}
        study = {"data": "sample", "limit": 1, "augment": augment}
        project = Project(tmp_path, {"models": {"m": {"source": "a/b"}}, "subspaces": study})
        process = subprocess.Popen(
            project.own_command("subspaces/answers.tsv"),
            cwd=tmp_path,
            env=os.environ | {"TERM": "xterm"},
            stdout=terminal,
            stderr=terminal,
            start_new_session=True,
            # A shell's background job, which the tests may be, hands on an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(terminal)
        seen = b""
        while b"Rewriting: 0/" not in seen:
            seen += os.read(screen, 65536)  # fails if the command ends
        os.killpg(process.pid, signal.SIGINT)
        while b"run it again" not in seen:
            seen += os.read(screen, 65536)
        assert process.wait() == 130
    os.close(screen)
    assert re.search(rb"Subspaces.*\d of \d jobs", seen)
    assert seen.rindex(b"\x1b[?25h") > seen.rindex(b"\x1b[?25l"), "the cursor is hidden"
    assert not re.search(b"Traceback|Error|Failed|rule ", seen)


def test_a_jobs_log_gives_its_step_warnings_and_error_but_an_older_log_does_not(tmp_path, caplog):
    path, stage = tmp_path / "job.log", Stage("Recall", jobs=2, weight=40, weight_done=20, done=1)
    path.write_text("2020-01-01 00:00:00 Error: of an earlier run\n")
    os.utime(path, (0, 0))
    job = Job("generate_answers tiny", stage, 20, [path], remote=True)
    assert (job.read_log(), job.error, job.began) == ([], "", False)

    caplog.set_level(logging.INFO, "answerlens")
    caplog.handler.setFormatter(progress.LogFormat())
    work = progress.Progress("Generation", 40, "queries")
    work.started = work.shown = work.started - 1500
    work.advance(10)
    progress.log.warning("Left out:\n2 rows")
    progress.log.error("Error: 3 faults")
    path.write_text(caplog.text + "2020-01-01 00:00:00 Generation: 3")
    assert job.read_log() == ["Warning: Left out:\n2 rows"]
    assert (job.step, job.error) == (("Generation", 10, 40, "queries", 4500), "Error: 3 faults")
    status = Status({"Recall": stage}, {1: job}, started=time.monotonic() - 1800)
    assert status.share() == pytest.approx(0.6)
    assert status.summary() == "1 of 2 jobs, 30:00 spent, roughly 75 min left"


def test_a_job_that_left_no_cause_shows_how_it_ended_and_its_last_output(tmp_path):
    (tmp_path / "7.log").write_text("slurmstepd: out of memory\n")
    logs, stage = [tmp_path / "none.log", tmp_path / "7.log"], Stage("Recall")
    here = Job("a", stage, 1, logs[:1], remote=False, ending="it died.")
    there = Job("b", stage, 1, logs, remote=True, ending="Slurm says FAILED.")
    assert list(failure_lines([here, there], "No module named 'torch'\n")) == [
        "\nError: it died. The last output of any job:\n  | No module named 'torch'",
        "  in a",
        "\nError: Slurm says FAILED. The last output:\n  | slurmstepd: out of memory",
        f"  in b, whose log is {logs[1]}",
    ]


def test_several_models_share_a_claims_lines(tmp_path):
    table = pd.DataFrame({"model": list("abc"), "verdict": ["holds", "inconclusive", "holds"]})
    write_table(table.assign(study="recall", claim="late_mlp"), tmp_path / "verdicts.tsv")
    heading, _, verdicts = verdict_lines(tmp_path / "verdicts.tsv")
    assert (heading, verdicts) == ("\nRecall, on a, b, c", "    holds: a, c; inconclusive: b")


def test_targets_come_first_and_the_slurm_profile_is_found(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    arguments = snakemake_arguments("my.yaml", ["recall", "--profile", "slurm"])
    assert arguments[:4] == ["recall", "--profile", str(ROOT / "profiles/slurm"), "--snakefile"]
    assert arguments[-2:] == ["--configfile", "my.yaml"]
