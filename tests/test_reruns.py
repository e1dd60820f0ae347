"""Nothing lost and nothing redone."""

import shutil
import subprocess
import time

import psutil
import pytest

from answerlens.io.shipped import ROOT

MODEL_RULES = {
    *("dump_states", "generate_answers", "save_head", "train_lens", "score_lens"),
    *("ablate_modules", "complete_states", "trace_curves", "trace_modules"),
}


@pytest.fixture
def reinstalled(copied, tmp_path):
    """The workflow in another place, with new timestamps and a comment in every script."""
    copied.root = tmp_path / "reinstalled"
    for name in ("workflow", "profiles", "resources", "envs", "config"):
        shutil.copytree(ROOT / name, copied.root / name, copy_function=shutil.copyfile)
    shutil.copyfile(ROOT / "Snakefile", copied.root / "Snakefile")
    for script in (copied.root / "workflow/scripts").glob("*.py"):
        script.write_text(script.read_text() + "# A comment\n")
    return copied


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_a_second_run_does_nothing(finished):
    assert "Nothing to be done" in finished.run()


def test_a_figure_comes_back_alone_without_states_or_torch(reinstalled, tmp_path):
    for states in list(reinstalled.results.rglob("states")):
        shutil.rmtree(states)
    assert reinstalled.plan() == {}
    figure = "recall/figures/tiny/fig5_mean_curves.png"
    (reinstalled.results / figure).unlink()
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    output = reinstalled.run(figure, PYTHONPATH=str(tmp_path))
    assert "1 of 1 steps (100%) done" in output
    assert (reinstalled.results / figure).exists()


def test_a_new_style_redraws_and_a_new_method_reruns_what_follows(reinstalled):
    rules = reinstalled.root / "workflow/rules"
    edit(rules / "results.smk", "STYLE = ", "STYLE = 1 + ")
    assert set(reinstalled.plan()) == {"plot_subspaces", "plot_recall", "write_report"}
    edit(rules / "recall_lenses.smk", "method=", "method=1 + ")  # of train_lens
    assert set(reinstalled.plan()) & MODEL_RULES == {"train_lens", "score_lens", "trace_curves"}
    declared = reinstalled.root / "workflow/answerlens/recall/study.py"
    edit(declared, "methods = {", 'methods = {"ablate_modules": 2, ')
    assert "ablate_modules" in reinstalled.plan()


def test_a_new_model_leaves_the_others_jobs_alone(copied):
    copied.config["models"]["other"] = {"source": copied.config["models"]["tiny"]["source"]}
    output = copied.run("--dry-run")
    assert "model=other" in output
    assert "model=tiny" not in output


@pytest.mark.parametrize(
    "keys, value, expected",
    [
        ("subspaces prompt", "Q: {question} A: {answer}", {"dump_states"}),
        ("models tiny dtype", "bfloat16", MODEL_RULES),
        ("models tiny batch_tokens", 100, set()),
        (
            "recall grading",
            {"negations": ["no"]},
            {"complete_states", "trace_curves", "trace_modules", "ablate_modules"},
        ),
    ],
)
def test_a_setting_reruns_only_the_model_jobs_that_follow_it(copied, keys, value, expected):
    *path, last = keys.split()
    section = copied.config
    for key in path:
        section = section[key]
    section[last] = value
    assert set(copied.plan()) & MODEL_RULES == expected


def test_new_facts_rerun_their_study_alone(copied):
    edit(copied.folder / "facts.json", "P36", "P37")
    expected = {
        "generate_answers",
        "complete_states",
        "trace_curves",
        "trace_modules",
        "ablate_modules",
    }
    assert set(copied.plan()) & MODEL_RULES == expected


def test_a_killed_job_is_repeated_alone_and_gives_the_same_result(copied, finished):
    target, shard = "recall/tiny/answers.tsv", copied.results / "recall/tiny/states/1.h5"
    for path in (shard, copied.results / "recall/tiny/generations/1.tsv", copied.results / target):
        path.unlink()
    copied.config["models"]["tiny"]["batch_tokens"] = 1  # slow enough to be caught writing
    running = subprocess.Popen(copied.command(target), cwd=copied.folder, stderr=subprocess.DEVNULL)
    while not shard.with_name(".partial.1.h5").exists():
        assert running.poll() is None
        time.sleep(0.002)
    jobs = psutil.Process(running.pid).children(recursive=True)
    for process in [running, *jobs]:  # as a power cut would, with no time to clean up
        process.kill()
    running.wait()
    assert not shard.exists()

    copied.run("--unlock")
    output = copied.run(target)
    assert "2 of 2 steps (100%) done" in output
    assert "shard=0" not in output
    assert (copied.results / target).read_bytes() == (finished.results / target).read_bytes()
    assert not list(copied.results.rglob(".partial*"))


def test_states_can_be_deleted_as_soon_as_they_are_measured(copied):
    copied.config["keep_states"] = False
    copied.run("--delete-temp-output")
    assert not list(copied.results.rglob("states/*"))
    assert set(copied.plan()) == {"record_settings", "write_report"}
