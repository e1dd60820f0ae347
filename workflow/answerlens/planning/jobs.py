"""What surrounds every script: a quick start and end, its log, and errors without tracebacks.

Only scripts import this, and before all else: it pauses the garbage collector until `job` begins.
"""

import errno
import gc
import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from answerlens.errors import InputError
from answerlens.io.credentials import mask_logs
from answerlens.io.progress import LogFormat, log
from answerlens.machine.process import end_at_once

# Imports leave no garbage, and searching for it would take a third of their time.
gc.disable()


@contextmanager
def job(log_path: str) -> Iterator[None]:
    """Sends the package's messages to the terminal and to `log_path`. The process ends with the
    block."""
    to_file = logging.FileHandler(log_path, "w", encoding="utf-8")
    to_file.setFormatter(LogFormat())
    log.handlers = [to_file, logging.StreamHandler()]
    log.setLevel(logging.INFO)
    log.propagate = False
    logging.raiseExceptions = False  # or a log on a full disk would print a traceback for each line
    mask_logs()
    gc.freeze()
    gc.enable()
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
        gc.unfreeze()  # or some extensions would report leaks
        sys.exit(1)
    end_at_once()
