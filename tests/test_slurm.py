"""`snakemake --cores 8 --profile slurm` on a real Slurm, from downloads to figures."""

import hashlib
import io
import json
import re
import subprocess
import sys
import threading
import time
import zipfile
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import h5py
import pytest
import yaml

import slurm_cluster
import stacks
from answerlens import cli
from answerlens.io.shipped import SAMPLE_QUESTIONS
from project import Project, job_counts, some_facts
from scripted_server import ScriptedServer
from test_credentials import KEY, echoing, files_with_a_secret, guarded

pytestmark = pytest.mark.xdist_group("slurm")

REPOSITORY, COMMIT = "lab/tiny-GPTQ", "c0ffee" + "0" * 34
FIGURES = (
    "subspaces/figures/tiny/fig6_distributions.pdf",
    "recall/figures/tiny/fig5_mean_curves.pdf",
)
MODEL_JOBS = {
    "dump_states": 2,
    "generate_answers": 2,
    "save_head": 1,
    "complete_states": 1,
    "trace_curves": 1,
}
CPU_JOBS = {"measure_cosines": 1, "summarize_curves": 1}


def published(checkpoint):
    """By path: both data sets, and as much of the hub's protocol as fetching one model takes."""
    passages, muserc = SAMPLE_QUESTIONS.read_text().splitlines(keepends=True), io.BytesIO()
    with zipfile.ZipFile(muserc, "w") as archive:
        archive.writestr("MuSeRC/train.jsonl", "".join(passages[:2]))
        archive.writestr("MuSeRC/val.jsonl", "".join(passages[2:4]))
    files = {file.name: file.read_bytes() for file in checkpoint.iterdir()}
    tree = [{"type": "file", "path": n, "size": len(b), "oid": COMMIT} for n, b in files.items()]
    info = {"id": REPOSITORY, "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
    paths = {
        "/muserc": muserc.getvalue(),
        "/counterfact": json.dumps(some_facts()).encode(),
        f"/api/models/{REPOSITORY}": json.dumps(info).encode(),
    }
    for revision in ("main", COMMIT):
        paths[f"/api/models/{REPOSITORY}/revision/{revision}"] = json.dumps(info).encode()
        paths[f"/api/models/{REPOSITORY}/tree/{revision}"] = json.dumps(tree).encode()
        paths |= {f"/{REPOSITORY}/resolve/{revision}/{name}": b for name, b in files.items()}
    return paths


@contextmanager
def serving(paths, note):
    """Yields the server's address, and calls `note` with each request's method and path."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = self.path.partition("?")[0]
            note(self.command, path)
            body = paths.get(path, b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def configuration(url, paths):
    return {
        "device": "auto",
        "model_cache": "models",
        "models": {"tiny": {"source": REPOSITORY, "dtype": "float16"}},
        "subspaces": {"data": "muserc", "shards": 2},
        "recall": {"data": "counterfact", "shards": 2},
        "sources": {
            name: {"urls": f"{url}/{name}", "sha256": hashlib.sha256(paths[f"/{name}"]).hexdigest()}
            for name in ("muserc", "counterfact")
        },
    }


def jobs_of(project, cluster):
    return [
        job | {"rule": re.fullmatch("rule_(.*?)(_wildcards_.*)?", job["Comment"])[1]}
        for job in slurm_cluster.job_records(cluster)
        if job["WorkDir"] == str(project.folder)
    ]


@pytest.fixture(scope="module")
def cluster():
    if reason := slurm_cluster.unavailable():
        pytest.skip(reason)
    with slurm_cluster.slurm_cluster(gpus=4) as environment:
        yield environment


@pytest.fixture(scope="module")
def run(cluster, tmp_path_factory):
    python, folder = stacks.python_of("today"), tmp_path_factory.mktemp("cluster")
    llama = stacks.save_taught_llama(tmp_path_factory.mktemp("llama"))
    paths = published(stacks.save_checkpoint(llama, tmp_path_factory.mktemp("gptq"), "gptq"))
    slurm_cluster.write_profile(folder)
    requests = []

    def note(method, path):
        requests.append((method, path, len(jobs_of(project, cluster))))

    with serving(paths, note) as url:
        project = Project(folder, configuration(url, paths), python=python)
        own_hub = {"HF_ENDPOINT": url, "HF_HUB_OFFLINE": "0", "HF_HUB_ETAG_TIMEOUT": "60"}
        project.output = project.run(
            *FIGURES,
            *("--profile", "slurm"),
            # The GPUs are stand-ins, so the jobs that get them have to be let onto the CPU.
            *("--set-resources", *(f"{rule}:device=cpu" for rule in MODEL_JOBS)),
            cores=8,
            # The node's cores are not real either, and threads that spin would starve the others.
            **cluster | {"OMP_WAIT_POLICY": "PASSIVE"} | own_hub,
        )
    project.requests = requests
    project.jobs = jobs_of(project, cluster)
    return project


def test_both_studies_reach_a_figure_from_two_shards_of_a_quantized_model(run):
    for figure in FIGURES:
        drawn = run.table(figure.replace(".pdf", ".tsv"))
        assert drawn.filter(regex="^(mean|cross)$").squeeze(axis=1).std() > 0, "it shows nothing"
    for study, table in [("subspaces", "answers.tsv"), ("recall", "queries.tsv")]:
        rows = []
        for shard in (0, 1):
            with h5py.File(run.results / study / f"tiny/states/{shard}.h5") as file:
                assert file.attrs["quantization"].startswith("gptqmodel")
                assert file.attrs["revision"] == COMMIT
                assert len(file["row"])
                rows += set(file["row"])
        assert sorted(rows) == list(run.table(f"{study}/{table}").index)


def test_model_jobs_ask_slurm_for_a_gpu_and_the_others_do_not(run):
    for job in run.jobs:
        asked = (job["Partition"], job.get("TresPerJob"), job["NumCPUs"])
        on_gpu = job["rule"] in MODEL_JOBS
        assert asked == (("gpu", "gres:gpu:1", "8") if on_gpu else ("cpu", None, "1")), job
        assert job["TimeLimit"] != "UNLIMITED"
        assert re.fullmatch(r"[1-9]\d*[MG]", job["MinMemoryNode"])
    assert {job["rule"] for job in run.jobs} >= set(MODEL_JOBS)


def test_heavy_jobs_are_submitted_once_and_light_ones_never(run):
    assert Counter(job["rule"] for job in run.jobs) == MODEL_JOBS | CPU_JOBS
    assert {job["JobState"] for job in run.jobs} <= {"COMPLETED", "COMPLETING"}
    light = {"download_muserc", "download_counterfact", "fetch_model", "plot_figure"}
    assert light <= set(job_counts(run.output))


def test_each_file_is_fetched_once_and_no_job_calls_the_hub(run):
    fetched = Counter(path.split("/")[-1] for method, path, _ in run.requests if method == "GET")
    assert [fetched[name] for name in ("muserc", "counterfact", "model.safetensors")] == [1, 1, 1]
    assert {submitted for _, path, submitted in run.requests if REPOSITORY in path} == {0}


@pytest.mark.parametrize("gpus", [0, 1])
def test_only_a_job_that_holds_a_gpu_refuses_the_cpu(cluster, gpus):
    code = "from answerlens.engine.devices import choose_device; print(choose_device())"
    request = ["--mem=4G", f"--partition={'gpu' if gpus else 'cpu'}", *["--gpus=1"] * gpus]
    no_cuda = ["env", "CUDA_VISIBLE_DEVICES="]
    done = subprocess.run(
        ["srun", *request, *no_cuda, sys.executable, "-c", code],
        env=cluster,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.stdout.strip() == ("" if gpus else "cpu")
    assert ("Slurm gave this job a GPU" in done.stderr) == bool(gpus)


COSINES, STATES = "subspaces/tiny/cosines.h5", "subspaces/tiny/states/0.h5"
QUICKLY = ("--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1")
ON_STAND_INS = ("--set-resources", "dump_states:device=cpu")


@pytest.fixture
def small(tmp_path, tiny_folder):
    """One model job and one CPU job lead to its cosines."""
    model = {"source": str(tiny_folder("llama"))}
    study = {"data": "sample", "limit": 2}
    return Project(tmp_path, {"device": "auto", "models": {"tiny": model}, "subspaces": study})


@contextmanager
def running(project, cluster, *arguments):
    """Yields the process of `answerlens run`, which has the profile of the project's folder."""
    command = project.own_command(*arguments, "--profile", "slurm", *QUICKLY, cores=8)
    with (
        (project.folder / "output").open("w") as output,
        subprocess.Popen(
            command, cwd=project.folder, env=cluster, stdout=output, stderr=output
        ) as process,
    ):
        try:
            yield process
        finally:
            process.kill()
            slurm_cluster.ask(cluster, "scancel", "--user=root")


def wait_for(found, process, project):
    deadline = time.monotonic() + 300
    while not (result := found()):
        alive = process.poll() is None and time.monotonic() < deadline
        assert alive, (project.folder / "output").read_text()[-4000:]
        time.sleep(0.2)
    return result


@pytest.mark.parametrize(
    ("keys", "device", "expected"),
    [
        ({"gres": "gpu:standin:1"}, "auto", ("gpu", None, "gres:gpu:standin:2", "(null)")),
        (
            {"gpu_model": "standin", "gpu_constraint": "roomy"},
            "auto",
            ("gpu", "gres:gpu:standin:2", None, "roomy"),
        ),
        ({"gres": "gpu", "gpu_constraint": "roomy"}, "cpu", ("cpu", None, None, "(null)")),
        # One partition for all jobs.
        (
            {"slurm_partition": "other", "gpu_partition": "null"},
            "auto",
            ("other", "gres:gpu:2", None, "(null)"),
        ),
    ],
)
def test_a_site_chooses_how_to_ask_for_gpus(small, cluster, keys, device, expected):
    """The run goes on only if Slurm would take its CPU job too, which it does not with a GPU."""
    small.config["device"], small.config["models"]["tiny"]["gpus"] = device, 2
    slurm_cluster.write_profile(small.folder, **keys)
    with running(small, cluster, COSINES) as process:
        [job] = wait_for(lambda: jobs_of(small, cluster), process, small)
    asked = job["Partition"], job.get("TresPerJob"), job.get("TresPerNode"), job["Features"]
    assert asked == expected


@pytest.mark.parametrize("mode", ["requeue", "cancel"])
def test_a_preempted_job_finishes(small, cluster, mode):
    slurm_cluster.write_profile(small.folder, gpu_partition=mode)

    def job_is(**fields):
        return lambda: [job for job in jobs_of(small, cluster) if fields.items() <= job.items()]

    with running(small, cluster, STATES, *ON_STAND_INS, "--retries=0") as process:
        wait_for(job_is(JobState="RUNNING"), process, small)
        urgent = ["--partition=urgent", "--gpus=4", "--mem=1G", "--chdir=/", "--output=/dev/null"]
        slurm_cluster.ask(cluster, "sbatch", *urgent, "--wrap=true")
        [job] = wait_for(job_is(JobState="PENDING", Restarts="1"), process, small)
        time.sleep(5)  # Slurm would hold it for two minutes, until its node has let go of it
        slurm_cluster.ask(cluster, "scontrol", "update", f"JobId={job['JobId']}", "StartTime=now")
        assert process.wait(300) == 0, (small.folder / "output").read_text()[-4000:]
    assert job_is(JobId=job["JobId"], JobState="COMPLETED")()
    with h5py.File(small.results / STATES) as file:
        assert sorted(file["row"]) == list(small.table("subspaces/answers.tsv").index)


def test_a_wrong_partition_is_named_before_anything_is_submitted(small, cluster):
    slurm_cluster.write_profile(small.folder, gpu_partition="gpus", slurm_partition="gpu")
    output = small.run(COSINES, "--profile", "slurm", cores=8, fails=True, **cluster)
    assert re.search(r"dump_states.*invalid partition specified: gpus.*`gpu_partition`", output)
    assert re.search(r"measure_cosines.*only jobs with a GPU.*`slurm_partition`", output)
    assert "Traceback" not in output
    assert not jobs_of(small, cluster)
    assert not list(small.results.rglob("*.tsv"))


@pytest.mark.parametrize(
    ("keys", "refusal"),
    [
        ({"gres": "gpu", "gpu_model": "standin", "gpu_constraint": "roomy"}, None),
        ({"gpu_partition": "gpus"}, "a job of tiny.*invalid partition specified: gpus"),
        ({"slurm_partition": "cpus"}, "a CPU job.*invalid partition specified: cpus"),
        ({"gpu_partition": "null"}, "a job of tiny.*this partition has no GPUs"),
        ({"gpu_model": "absent"}, "a job of tiny.*--gpus=absent:1"),
        ({"gpu_constraint": "absent"}, "a job of tiny.*Invalid feature"),
        ({"gres": "gpu a100"}, "a job of tiny.*GRES format"),
    ],
)
def test_check_tries_each_kind_of_request(small, cluster, keys, refusal, monkeypatch, capsys):
    slurm_cluster.write_profile(small.folder, **keys)
    (small.folder / "my.yaml").write_text(yaml.safe_dump(small.config))
    monkeypatch.chdir(small.folder)
    monkeypatch.setenv("SLURM_CONF", cluster["SLURM_CONF"])
    if refusal:
        with pytest.raises(SystemExit, match=refusal):
            cli.main(["check", "my.yaml", "--cluster"])
    else:
        cli.main(["check", "my.yaml", "--cluster"])
        assert "Nothing is missing" in capsys.readouterr().out
    assert not jobs_of(small, cluster)


def test_slurm_is_given_no_secret(small, cluster):
    small.config["subspaces"]["augment"] = augment = {"model": "r", "key_variable": "MY_KEY"}
    slurm_cluster.write_profile(small.folder)
    with ScriptedServer(echoing) as server:
        augment["base_url"] = guarded(server, "/v1")
        keys = dict.fromkeys(["MY_KEY", "HF_TOKEN", "OPENAI_API_KEY"], KEY)
        with running(small, cluster | keys, STATES, *ON_STAND_INS, "--verbose") as process:
            [job] = wait_for(lambda: jobs_of(small, cluster), process, small)
            state = Path(cluster["SLURM_CONF"]).parent
            wait_for(lambda: list(state.rglob(f"job.{job['JobId']}/environment")), process, small)
            assert files_with_a_secret(state) == []
            assert process.wait(300) == 0
    assert files_with_a_secret(small.folder) == []
