"""`answerlens run` and `demo`: Snakemake in this process, with our display as its logger."""

import io
import re
import sys
from collections.abc import Sequence
from contextlib import redirect_stderr
from itertools import pairwise
from pathlib import Path

from snakemake.cli import args_to_api, parse_args
from snakemake.exceptions import print_exception

from answerlens.cli.terminal.follower import Follower
from answerlens.cli.terminal.plugin import register_logger
from answerlens.io.files import read_yaml
from answerlens.io.shipped import ROOT

# Each of these options asks for Snakemake's own output, or needs the terminal for itself.
OWN_OUTPUT = (
    "dryrun",
    "verbose",
    "quiet",
    "printshellcmds",
    "show_failed_logs",
    "logger",
    "debug",
    "debug_dag",
)
INTERRUPTED = 130  # as a shell reports Ctrl-C


def snakemake_arguments(config: Path, options: Sequence[str]) -> list[str]:
    """The user's options go first, or `--configfile` would swallow a target."""
    arguments = list(options)
    if not Path("slurm").exists():  # where a checkout has its link
        arguments = [
            str(ROOT / "profiles/slurm") if pair == ("--profile", "slurm") else pair[1]
            for pair in pairwise(["", *options])
        ]
    if not any(re.match(r"-c|-j|--(cores|jobs|profile)\b", option) for option in options):
        arguments += ["--cores", "all"]
    return [*arguments, "--snakefile", str(ROOT / "Snakefile"), "--configfile", str(config)]


def launch(config: Path, options: Sequence[str], side_by_side: bool = False) -> int:
    """Runs the workflow, and returns an exit status. With `side_by_side`, two model jobs share the
    cores, which suits many short jobs of a small model: each takes seconds to start on one core."""
    read_yaml(config)  # Snakemake's own error would not name the line
    follower = Follower(colour="--nocolor" not in options)
    try:
        with redirect_stderr(io.StringIO()) as said:  # it names its profiles
            parser, given = parse_args(snakemake_arguments(config, options))
        if side_by_side and given.cores and not given.max_threads:
            given.max_threads = max(1, given.cores // 2)
        if any(getattr(given, option) for option in OWN_OUTPUT):
            return int(not args_to_api(given, parser))
        given.logger = [register_logger(follower.hear)]
        with follower:
            succeeded = args_to_api(given, parser)
    except SystemExit:  # an option is wrong; its error follows a page of usage
        print(said.getvalue().strip().rpartition("\n")[2], file=sys.stderr)
        raise
    except KeyboardInterrupt:
        succeeded, follower.interrupted = False, True
    except Exception as error:
        print_exception(error)
        return 1
    follower.conclude(succeeded)
    return INTERRUPTED if follower.interrupted else int(not succeeded)
