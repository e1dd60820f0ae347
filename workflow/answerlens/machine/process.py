"""A quick end for a process that is ours alone."""

import atexit
import os
import sys
from typing import NoReturn


def end_at_once() -> NoReturn:
    """Exits with success. Python would take every module apart, which lasts a second with torch."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    os._exit(0)
