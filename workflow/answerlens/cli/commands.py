"""The `answerlens` command. Each subcommand imports what it needs, so that all start quickly."""

import argparse
import gc
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from answerlens import __version__
from answerlens.errors import InputError
from answerlens.io.files import FIGURE_FORMATS, read_yaml
from answerlens.io.shipped import ROOT
from answerlens.machine.process import end_at_once
from answerlens.studies import STUDIES, load_settings

SHIPPED = {"paper": "config.yaml", "small": "small.yaml", "demo": "demo.yaml"}
CONFIG = f"a YAML file, or one of: {', '.join(SHIPPED)}"
RUN = "a run's folder, such as results/demo"
OPTIONS = (
    "Other arguments, such as a target's path, -n or --cores 4 (default: all), go to Snakemake."
)
CALIBRATION = (
    "The probability is that the answer does not name the right one. It is calibrated on the "
    "study's own prompts and this model's answers to them, and means little for others. Those are "
    'statements that stop just before a fact, such as "The capital city of Peru is", or questions.'
)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="answerlens",
        description="How a language model's hidden states differ when it is right and wrong.",
    )
    parser.add_argument("--version", action="version", version=f"answerlens {__version__}")
    add = parser.add_subparsers(dest="command", required=True).add_parser

    inspect = add("inspect", help="show what a model has in mind at each layer, for one prompt")
    inspect.add_argument("source", metavar="MODEL", help="a hub id, a folder, or a run's folder")
    inspect.add_argument("prompt", metavar="PROMPT")
    inspect.add_argument("--expect", metavar="TEXT", help="show the rank of its first token")
    inspect.add_argument("--chat", action="store_true", help="send the prompt as a user's message")
    inspect.add_argument("--tokens", type=int, metavar="N", help="default: 4, or 12 in a chat")
    inspect.add_argument("--quantize", choices=["4bit", "8bit"], help="at load, to save memory")
    inspect.add_argument("--model", metavar="NAME", help="in a run that has several")
    inspect.add_argument("--json", action="store_true", help="print JSON Lines")
    inspect.add_argument(
        "--plot", type=Path, metavar="FILE", help="draw the heatmap to this PNG, PDF or SVG file"
    )

    run = add("run", help="run the workflow", epilog=OPTIONS, allow_abbrev=False)
    run.add_argument("config", help=CONFIG)
    add("demo", help="run the demo in this folder", epilog=OPTIONS).set_defaults(config="demo")

    check = add("check", help="show what a run would use, and what it lacks")
    check.add_argument("config", help=CONFIG)
    check.add_argument("--cluster", action="store_true", help="model jobs will run on other hosts")

    plot = add("plot", help="redraw figures from their tables")
    plot.add_argument("run", type=Path, help=RUN)
    plot.add_argument("figure", nargs="?", help="such as fig5 or fig5_mean_curves; default: all")
    plot.add_argument("--study", choices=STUDIES, help="default: all")
    plot.add_argument("--model", help="a model's name, or compare; default: all")
    plot.add_argument("--format", choices=FIGURE_FORMATS, default="png")
    plot.add_argument("--width", type=float, default=7.0, help="in inches; default: 7")
    plot.add_argument("--out", type=Path, help="a folder; default: replace the run's own files")

    detect = add(
        "detect", help="answer prompts, and say how likely each answer is wrong", epilog=CALIBRATION
    )
    detect.add_argument("run", type=Path, help=RUN)
    detect.add_argument("prompts", nargs="*", default=[])
    detect.add_argument(
        "--file", type=Path, help="a prompt on each line, or a table with `prompt` or `question`"
    )
    detect.add_argument(
        "--study",
        choices=[name for name, study in STUDIES.items() if study.detector],
        help="whose detector; default: the run's first that fits",
    )
    detect.add_argument(
        "--answer", action="append", help="score this answer, as a column `answer` does in --file"
    )
    detect.add_argument("--passage", action="append", help="a text that the question is about")
    detect.add_argument("--model", help="its name in the run; needed where there are several")
    detect.add_argument("--json", action="store_true", help="print JSON Lines")
    detect.add_argument(
        "--plot",
        type=Path,
        help="with recall's detector, draw the lens curves to this PNG, PDF or SVG file",
    )

    compare = add("compare", help="compare two models on the same items, in one run or two")
    compare.add_argument("first", metavar="RUN[:MODEL]", help="the baseline: " + RUN)
    compare.add_argument("second", metavar="RUN[:MODEL]", help="the model that is compared with it")
    compare.add_argument("--study", choices=STUDIES, help="default: all that both have")
    compare.add_argument("--format", choices=FIGURE_FORMATS, default="png", help="of the figure")
    compare.add_argument("--out", type=Path, help="a folder; default: one under results/compare")

    selftest = add("selftest", help="prove and time this machine's device against transformers")
    selftest.add_argument("--model", help="a hub id or a folder; default: a small random Llama")
    selftest.add_argument(
        "--dtype", choices=["float32", "float16", "bfloat16"], help="default: all"
    )
    selftest.add_argument("--device", choices=["auto", "cpu", "cuda", "mps"], default="auto")
    selftest.add_argument(
        "--gpus",
        type=int,
        choices=range(1, 17),
        default=1,
        metavar="N",
        help="cards to spread over",
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _parser()
    given, others = parser.parse_known_args(arguments)
    # A few prompts leave little garbage, and the search for it would take longer than the model.
    brief = given.command in ("inspect", "detect") and arguments is None
    if brief and not getattr(given, "file", None):
        gc.disable()
    try:
        if given.command in ("run", "demo"):
            from answerlens.cli.launch import launch

            sys.exit(launch(_config(given.config), others, side_by_side=given.config == "demo"))
        # argparse leaves over the positional arguments that follow an option.
        if given.command == "detect" and not any(other.startswith("-") for other in others):
            given.prompts, others = given.prompts + others, []
        if others:
            parser.error(f"unrecognized arguments: {' '.join(others)}")
        for line in _lines(given):
            print(line, flush=True)
    except InputError as error:
        sys.exit(f"Error: {error}")
    except BrokenPipeError:  # as under `| head`; Python would complain once more at its exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if brief:
        end_at_once()


def _lines(given: argparse.Namespace) -> Iterable[str]:
    if given.command == "inspect":
        from answerlens.cli.inspect import inspect_lines

        return inspect_lines(given)
    if given.command == "check":
        from answerlens.cli.check import describe_run

        path = _config(given.config)
        return describe_run(load_settings(read_yaml(path), str(path)), given.cluster)
    if given.command == "plot":
        from answerlens.cli.plot import redraw

        return redraw(
            given.run, given.figure, given.study, given.model, given.format, given.width, given.out
        )
    if given.command == "compare":
        from answerlens.cli.compare import compare_lines

        return compare_lines(given)
    if given.command == "selftest":
        from answerlens.selftest.command import selftest_lines

        return selftest_lines(given.model, given.dtype, given.device, given.gpus)
    from answerlens.cli.detect import detect_lines

    return detect_lines(given)


def _config(name: str) -> Path:
    return ROOT / "config" / SHIPPED[name] if name in SHIPPED else Path(name)
