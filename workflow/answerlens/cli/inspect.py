"""`answerlens inspect`: one prompt in, a table of layers and generated tokens out."""

import argparse
import json
import os
import shutil
import sys
from collections.abc import Iterator

from answerlens.errors import InputError
from answerlens.io.files import FIGURE_FORMATS
from answerlens.machine.heap import keep_freed_memory


def inspect_lines(given: argparse.Namespace) -> Iterator[str]:
    if given.plot and given.plot.suffix[1:] not in FIGURE_FORMATS:
        raise InputError("--plot takes a .png, .pdf or .svg file.")
    from answerlens.api.inspection.reading import inspect, is_run

    model = given.source
    if given.model:
        if not is_run(model):
            raise InputError(f"--model names one of a run's models, and {model} is no run.")
        from answerlens.api.runs import open_run

        model = open_run(model, given.model)
    keep_freed_memory()
    options = {name: getattr(given, name) for name in ("expect", "chat", "tokens", "quantize")}
    found = inspect(model, given.prompt, **options)
    if given.prompt.endswith(" ") and not found.chat:
        print(
            "The prompt ends in a space, which most models take as part of the next word.",
            file=sys.stderr,
        )
    if given.plot:
        found.plot(given.plot)
    if given.json:
        yield from map(json.dumps, found.records)
        return
    styled = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    encoding = sys.stdout.encoding or "utf-8"
    for line in found.lines(shutil.get_terminal_size().columns, styled):
        yield line.encode(encoding, "replace").decode(encoding)
