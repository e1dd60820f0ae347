"""What Snakemake's Slurm plugin leaves to a workflow: asking for GPUs a site's way, trying requests
before anything is submitted, and bringing back pre-empted jobs. docs/cluster.md is the manual."""

import re
import shlex
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from os.path import expandvars
from pathlib import Path
from typing import Any, NamedTuple, Self

from answerlens.io.shipped import ROOT

# A key of the profile's `default-resources`, and the plugin's resource that it sets for GPU jobs.
GPU_KEYS = {
    "gpu_partition": "slurm_partition",
    "gpu_account": "slurm_account",
    "gpu_constraint": "constraint",
    "gpu_qos": "qos",
    "gpu_model": "gpu_model",
    "gres": "gres",
}

type Resources = dict[str, str | int | None]


class Request(NamedTuple):
    """What a job asks of Slurm, in the shape from which the plugin makes its call to sbatch."""

    name: str
    threads: int
    resources: Mapping[str, Any]


class Site:
    """A profile's `default-resources`. Making one removes from them what is only for GPU jobs."""

    def __init__(self, defaults: Any) -> None:
        self.defaults = defaults
        # Not evaluated, as Snakemake would take a partition called `long` or `all` for Python.
        given = {key: str(defaults[key].raw) for key in GPU_KEYS if key in defaults}
        self.for_gpus = {
            GPU_KEYS[key]: expandvars(value).strip("'\"")
            for key, value in given.items()
            if value not in ("None", "")
        }
        for key in given:
            defaults[key] = None

    @classmethod
    def of_profile(cls) -> tuple[Self, int, Any]:
        """The site that `--profile slurm` names here, its model jobs' cores and its plugin's
        settings."""
        from snakemake.cli import parse_args
        from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

        profile = Path("slurm") if Path("slurm").exists() else ROOT / "profiles/slurm"
        _, given = parse_args(["--profile", str(profile)])
        plugin = ExecutorPluginRegistry().get_plugin("slurm").get_settings(given)
        return cls(given.default_resources or {}), given.cores or 1, plugin

    def default(self, name: str) -> str | int | None:
        """The value of a resource for a job that does not ask for its own."""
        if name not in self.defaults:
            return None
        context = {"input": [], "attempt": 1, "threads": 1, "rulename": "", "async_run": None}
        return self.defaults[name].evaluate(None, **context).value

    def asking_for(self, cards: int) -> Resources:
        """The resources of a job with this many GPUs. Its keys are the same for any number."""
        if not cards:
            return {name: self.default(name) for name in self.for_gpus} | {"gpu": 0, "nodes": None}
        # Slurm could otherwise find two cards on two nodes.
        asked: Resources = {**self.for_gpus, "gpu": cards, "nodes": 1}
        if kind := self.for_gpus.get("gres"):
            kind = re.sub(r":\d+$", "", kind)
            if model := self.for_gpus.get("gpu_model"):
                asked["gpu_model"], kind = None, kind if ":" in kind else f"{kind}:{model}"
            asked |= {"gres": f"{kind}:{cards}", "gpu": 0}
        return asked


def refusals(requests: Iterable[Request], plugin: Any) -> Iterator[str]:
    """What `sbatch --test-only` has against the first CPU job and GPU job that it refuses."""
    from snakemake_interface_common.exceptions import WorkflowError

    accepted, refused = set(), set()
    for request in requests:
        on_gpu = bool(request.resources.get("gpu") or request.resources.get("gres"))
        if on_gpu in refused:
            continue
        try:
            call = _sbatch_call(request, plugin)
        except WorkflowError as error:
            refusal = f"The Slurm plugin refuses {request.name}: {error}"
        else:
            if call in accepted or not (done := _run(f"{call} --test-only --wrap=true")).returncode:
                accepted.add(call)
                continue
            asked = " ".join(shlex.split(call.partition("--comment test")[2]))
            said = "; ".join(done.stderr.replace("sbatch: error: ", "").strip().splitlines())
            refusal = f"Slurm refuses {request.name}, which asks for `{asked}`: {said.rstrip('.')}."
        refused.add(on_gpu)
        keys = "`gpu_partition` and how GPUs are asked for" if on_gpu else "`slurm_partition`"
        yield (
            f"{refusal} Check {keys}, at the top of the Slurm profile. "
            '`sinfo -o "%P %G %f %l %m"` lists what the cluster has.'
        )


def _sbatch_call(request: Request, plugin: Any) -> str:
    from snakemake.iocontainers import Namedlist
    from snakemake_executor_plugin_slurm.submit_string import get_submit_command
    from snakemake_executor_plugin_slurm.utils import set_gres_string

    def option(flag: str, value: Any) -> str:
        return f"{flag} {shlex.quote(str(value))}" if value else ""

    # Of several accounts, the plugin uses the first.
    account = re.split(r"[,\s]", str(request.resources.get("slurm_account") or ""))[0]
    fields = {
        **dict.fromkeys(["run_uuid", "comment_str"], "test"),
        "slurm_logfile": "/dev/null",
        "workdir": None,
        "account": option("--account", account),
        "partition": option("--partition", request.resources.get("slurm_partition")),
    }
    given = {name: value for name, value in request.resources.items() if value is not None}
    job = request._replace(resources=Namedlist(fromdict=given))
    return get_submit_command(job, fields, plugin) + set_gres_string(job)


def keep_watch(run_name: str, plugin: Any) -> None:
    """Sees that the plugin learns of the end of every job of a run, and that each job has one."""
    if _run(f"sacct --noheader --name {run_name}").returncode:
        plugin.status_command = "squeue"  # with no accounting, it would ask sacct for ever

    def requeue_preempted() -> None:
        # Where pre-emption cancels a job, the plugin would wait for it for ever too.
        stopped = f"squeue --noheader --name {run_name} --states PREEMPTED,NODE_FAIL --format %i"
        while True:
            time.sleep(3 * plugin.init_seconds_before_status_checks)
            if jobs := _run(stopped).stdout.split():
                _run(f"scontrol requeue {','.join(jobs)}")

    if plugin.requeue:
        threading.Thread(target=requeue_preempted, daemon=True).start()


def _run(command: str) -> subprocess.CompletedProcess[str]:
    # Through a shell, as the plugin's own calls go: a site's `slurm_extra` may count on it.
    return subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
