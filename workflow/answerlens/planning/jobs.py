"""What surrounds every script: its log, and errors without tracebacks."""

import errno
import logging
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from answerlens.errors import InputError
from answerlens.io.credentials import mask_logs
from answerlens.io.files import read_text
from answerlens.io.progress import log


@contextmanager
def job(log_path: str) -> Iterator[None]:
    """Sends the package's messages to the terminal and to `log_path`."""
    to_file = logging.FileHandler(log_path, "w", encoding="utf-8")
    to_file.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.handlers = [to_file, logging.StreamHandler()]
    log.setLevel(logging.INFO)
    log.propagate = False
    logging.raiseExceptions = False  # or a log on a full disk would print a traceback for each line
    mask_logs()
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError):
            log.error("Error: %s", error)
        elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            place = error.filename or f"in the job of {log_path}"
            log.error("Error: the disk is full (%s). Free some space and run again.", place)
        else:
            log.error("Error: %s\n%s", error, traceback.format_exc().rstrip())
        sys.exit(1)


def errors_since(logs: Path, start: float) -> list[str]:
    """What failed jobs said, to be repeated after Snakemake's own account of them."""
    recent = [path for path in sorted(logs.rglob("*.log")) if path.stat().st_mtime >= start]
    found = {
        path: re.search(r" (Error: .*?)(\nTraceback|$)", read_text(path), re.S) for path in recent
    }
    return [f"{error[1]}\n(from {path})" for path, error in found.items() if error]
