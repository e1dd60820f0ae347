"""Times the commands and the Python functions on a finished run, and sums up its rules' timings.

    python benchmarks/commands.py config/demo.yaml

Start it in the folder from which that configuration was run. It must have both studies.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pandas as pd

import answerlens
import inputs
from answerlens.config.settings import Settings
from answerlens.io.files import read_yaml
from answerlens.studies import load_settings
from harness import row, timed, timed_command

COUNTS = (1, 200)  # of prompts
COMMAND = Path(sys.executable).with_name("answerlens")
LOADING = """
import sys, torch, transformers
transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1], dtype=torch.float32)
"""


def time_commands(config: Path, settings: Settings, model: str, scratch: Path) -> None:
    folder, own = settings.folder, ["--model", model]
    figure = folder / f"recall/figures/{model}/fig5_mean_curves.pdf"
    commands = {
        "A dry run of both papers": ["run", "paper", "-n"],
        "The largest figure, through Snakemake": ["run", config, figure, "--force"],
        "`answerlens plot`, the same figure": ["plot", folder, figure.stem, *own, "--out", scratch],
        "`answerlens check`": ["check", config],
    }
    for count in COUNTS:
        file = scratch / f"{count}.txt"
        file.write_text("\n".join(inputs.queries(None, count)))
        commands[f"`answerlens detect`: {count} prompts"] = ["detect", folder, *own, "--file", file]
    for name, arguments in commands.items():
        row(name, timed_command([COMMAND, *arguments]))


def time_from_cold(source: str, folder: Path, model: str) -> None:
    """Beside the least that any program would need. They take turns, and the medians count."""
    prompt = ["The capital city of Peru is", "--expect", "Lima"]
    commands: dict[str, list] = {
        "Importing torch and transformers, and loading": [sys.executable, "-c", LOADING, source],
        "`answerlens inspect`": [COMMAND, "inspect", source, *prompt],
        "`answerlens detect`": [COMMAND, "detect", folder, "--model", model, prompt[0]],
    }
    rounds = [list(map(timed_command, commands.values())) for _ in range(3)]
    for name, costs in zip(commands, zip(*rounds, strict=True), strict=True):
        row(name, sorted(costs)[1])


def time_functions(folder: Path, model: str) -> None:
    run = answerlens.open_run(folder, model)
    run.detect("A warm-up, which loads the model")
    rows = run.curves()["row"].unique()
    for count in COUNTS:
        prompts = inputs.queries(None, count)
        for name in ("compute_states", "compute_curves", "detect"):
            cost, _ = timed(lambda: getattr(run, name)(prompts))  # noqa: B023
            row(f"`run.{name}`: {count} prompts", cost)
        cost, _ = timed(lambda: run.states("recall", rows[:count]))  # noqa: B023
        row(f"`run.states`: {count} rows", cost)
    row(f"`run.curves`: all {len(rows)} rows", timed(run.curves)[0])


def sum_up_rules(folder: Path) -> None:
    """From what Snakemake's `benchmark` directive recorded."""
    jobs = pd.concat(
        pd.read_csv(path, sep="\t").assign(rule=Path(path.relative_to(folder).parts[0]).stem)
        for path in folder.rglob("*.tsv")
    )
    rules = jobs.groupby("rule").agg(jobs=("s", "size"), s=("s", "sum"), mb=("max_rss", "max"))
    for rule in rules.sort_values("s", ascending=False).itertuples():
        row(f"`{rule.Index}`", rule.jobs, f"{rule.s:.0f} s, {rule.mb / 1e3:.1f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("config", type=Path)
    config = parser.parse_args().config
    settings = load_settings(read_yaml(config), str(config))
    if not (settings.folder / "report.html").is_file():
        parser.error(f"{settings.folder} is no finished run")
    model = settings.models_of("recall")[0]
    sum_up_rules(settings.folder / "benchmarks")
    with tempfile.TemporaryDirectory() as scratch:
        time_commands(config, settings, model, Path(scratch))
    time_from_cold(settings.models[model].source, settings.folder, model)
    time_functions(settings.folder, model)
