"""Timing work, and the machine that does it."""

import argparse
import re
import subprocess
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from answerlens.engine.products import packed, product
from answerlens.machine.heap import keep_freed_memory, release_freed_memory

# A child's peak memory starts at its parent's, so a small parent runs the command and asks.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_maxrss, used.ru_utime + used.ru_stime)
"""


class Cost(NamedTuple):
    seconds: float
    memory: float  # the most bytes in use beyond those at the start

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.memory / 1e9:.1f} GB"


def timed(work: Callable[[], Any], device: str = "cpu", fresh: bool = True) -> tuple[Cost, Any]:
    """For Linux. Unless `fresh`, freed memory is reused as in a long job, which hides the peak."""
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
    else:
        if fresh:
            release_freed_memory()
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before = _peak()
    # One thread's CPU time is its time on an idle machine, whatever else runs.
    alone = device == "cpu" and torch.get_num_threads() == 1
    clock = time.process_time if alone else time.perf_counter
    start = clock()
    result = work()
    if device == "cuda":
        torch.cuda.synchronize()
    peak = torch.cuda.max_memory_allocated() if device == "cuda" else _peak()
    return Cost(clock() - start, peak - before), result


def timed_command(command: list[str | Path]) -> Cost:
    """The memory is that of its largest process. With one thread, the time is CPU time."""
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", PEAK, *command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    peak, used = map(float, done.stdout.split())
    return Cost(used if torch.get_num_threads() == 1 else time.perf_counter() - start, 1024 * peak)


def _peak() -> int:
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def relative_error(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The largest, over all vectors along the last axis."""
    ours, theirs = ours.astype(np.float32), theirs.astype(np.float32)
    return float((np.linalg.norm(ours - theirs, axis=-1) / np.linalg.norm(theirs, axis=-1)).max())


def product_rate(device: str, dtype: str) -> float:
    """Operations a second in a large matrix product, the fastest way that we know."""
    size = 8192 if device == "cuda" else 1536
    matrix = torch.randn(size, size, device=device, dtype=getattr(torch, dtype))
    weight = packed(matrix)

    def multiply() -> None:
        for _ in range(10):
            product(matrix, weight)

    seconds = np.median([timed(multiply, device, fresh=False)[0].seconds for _ in range(9)])
    return 10 * 2 * size**3 / seconds


def prepare_machine(*packages: str, device: str = "cpu", dtype: str = "float32") -> None:
    """Sets the process up as a model job's is, for the peer too, and prints what it runs on."""
    if device == "cpu":
        keep_freed_memory()
    name = (
        torch.cuda.get_device_name() if device == "cuda" else f"{torch.get_num_threads()} threads"
    )
    versions = ", ".join(f"{each} {version(each)}" for each in ("torch", "transformers", *packages))
    print(f"{name}, {product_rate(device, dtype) / 1e9:.0f} GFLOP/s in {dtype}; {versions}")


def data_folder(path: str) -> Path:
    """An argument's type."""
    for name in ("muserc/train.jsonl", "counterfact/counterfact.json"):
        if not Path(path, name).is_file():
            raise argparse.ArgumentTypeError(f"{path} has no {name}")
    return Path(path).resolve()


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
