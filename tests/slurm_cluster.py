"""A real Slurm cluster of one node on loopback, with stand-in GPUs and no accounting.

Its clients find it through SLURM_CONF. A job in `urgent` pre-empts those in `requeue` and `cancel`.

It needs Debian's slurmctld, slurmd, slurm-client and munge, and root, to start jobs as their user.
"""

import ipaddress
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from answerlens.io.shipped import ROOT

# Neither is the default one, so that a job's record shows whether it was asked for.
PARTITIONS = {"slurm_partition": "cpu", "gpu_partition": "gpu"}
GPU_MODEL, GPU_FEATURE = "standin", "roomy"

# As at many sites, the GPU partitions take only jobs that ask for a GPU, and the others none.
JOB_SUBMIT = """\
function slurm_job_submit(job)
    local asked = (job.tres_per_job or "") .. (job.tres_per_node or "")
    local on_gpus = ({gpu = 1, requeue = 1, cancel = 1, urgent = 1})[job.partition] ~= nil
    if on_gpus and not asked:find("gpu") then
        slurm.log_user("this partition takes only jobs with a GPU")
        return slurm.ERROR
    elseif job.partition == "cpu" and asked:find("gpu") then
        slurm.log_user("this partition has no GPUs")
        return slurm.ERROR
    end
    return slurm.SUCCESS
end
function slurm_job_modify() return slurm.SUCCESS end
"""

SLURM_CONF = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
MinJobAge=3600
JobRequeue=0
JobSubmitPlugins=lua
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs={cpus} RealMemory={mem_mb} \
Gres=gpu:{model}:{gpus} Features={feature}
PartitionName=DEFAULT Nodes=node MaxTime=INFINITE State=UP PreemptMode=OFF
PartitionName=other Default=YES
PartitionName=cpu
PartitionName=gpu
PartitionName=requeue PreemptMode=REQUEUE
PartitionName=cancel PreemptMode=CANCEL
PartitionName=urgent PriorityTier=2
"""


def unavailable() -> str | None:
    """Why the cluster cannot start on this machine, as a reason to skip; None if it can."""
    if not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))):
        return "needs Slurm: apt-get install slurmctld slurmd slurm-client munge"
    if os.geteuid() != 0:
        return "slurmd needs root"
    # Slurm listens either on every address or on that of the host's name, with no third choice.
    try:
        if ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback:
            return None
    except OSError:
        pass
    return "the host's name must resolve to loopback, or Slurm would listen on the network"


@contextmanager
def slurm_cluster(gpus: int = 2, cpus: int = 32, mem_mb: int = 256_000) -> Iterator[dict[str, str]]:
    """Yields the environment for clients. The node's size is declared, and need not be real."""
    if reason := unavailable():
        raise RuntimeError(reason)
    with ExitStack() as stack:
        # Not pytest's folder: a socket's path has at most 107 bytes.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        env = _configure(folder, gpus, cpus, mem_mb)

        def start(*command: str) -> None:
            log = stack.enter_context((folder / f"{command[0]}.log").open("w"))
            daemon = subprocess.Popen(
                command, env=env, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
            stack.callback(_stop, daemon)

        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        start("munged", "--foreground", *(f"--{k}={folder}/munge.{v}" for k, v in files.items()))
        _wait(folder, "munged", (folder / "munge.socket").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "node")
        _wait(folder, "an idle node", lambda: ask(env, "sinfo", "-ho", "%t") == "idle")
        stack.callback(_cancel_jobs, folder, env)
        yield env


def write_profile(folder: Path, **keys: str) -> None:
    """What a researcher does in a clone: fill in the top of the shipped profile."""
    profile = shutil.copytree(ROOT / "profiles/slurm", folder / "slurm", dirs_exist_ok=True)
    text = (profile / "config.yaml").read_text()
    for key, value in (PARTITIONS | keys).items():
        assert f" {key}: null" in text, key
        text = text.replace(f" {key}: null", f" {key}: {value}")
    (profile / "config.yaml").write_text(text)


def job_records(env: dict[str, str]) -> list[dict[str, str]]:
    """Slurm's record of each job, finished or not. `Comment` names the rule and its wildcards."""
    lines = ask(env, "scontrol", "--oneliner", "show", "job").splitlines()
    return [dict(re.findall(r"([^\s=]+)=(\S*)", line)) for line in lines if "JobId=" in line]


def _configure(folder: Path, gpus: int, cpus: int, mem_mb: int) -> dict[str, str]:
    folder.chmod(0o755)  # munged wants its socket within everyone's reach
    for name in ("state", "spool"):
        (folder / name).mkdir()
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))

    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        ports = [a.getsockname()[1], b.getsockname()[1]]
    conf = folder / "slurm.conf"
    host = socket.gethostname().partition(".")[0]
    node = {"host": host, "gpus": gpus, "cpus": cpus, "mem_mb": mem_mb}
    node |= {"model": GPU_MODEL, "feature": GPU_FEATURE}
    conf.write_text(SLURM_CONF.format(folder=folder, ports=ports, **node))
    (folder / "job_submit.lua").write_text(JOB_SUBMIT)
    # Slurm counts GPUs by their device files, and any device will do.
    for index in range(gpus):
        (folder / f"gpu{index}").symlink_to("/dev/null")
    devices = "".join(
        f"Name=gpu Type={GPU_MODEL} File={folder}/gpu{index}\n" for index in range(gpus)
    )
    (folder / "gres.conf").write_text(devices)

    inherited = ("SLURM_", "SBATCH_", "SRUN_", "SQUEUE_", "SINFO_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(inherited)}
    return env | {"SLURM_CONF": str(conf)}


def ask(env: dict[str, str], *command: str) -> str:
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    return result.stdout.strip()


def _wait(folder: Path, what: str, ready: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 30
    while not ready():
        if time.monotonic() > deadline:
            logs = [f"{log.name}:\n{log.read_text()[-2000:]}" for log in folder.glob("*.log")]
            raise TimeoutError("\n".join([f"Waited in vain for {what}.", *logs]))
        time.sleep(0.1)


def _cancel_jobs(folder: Path, env: dict[str, str]) -> None:
    """Jobs outlive the daemons unless Slurm ends them first."""
    ask(env, "scancel", "--user=root")
    _wait(folder, "jobs to end", lambda: not ask(env, "squeue", "-h"))


def _stop(daemon: subprocess.Popen[bytes]) -> None:
    daemon.terminate()
    try:
        daemon.wait(10)
    except subprocess.TimeoutExpired:
        daemon.kill()
        daemon.wait()
