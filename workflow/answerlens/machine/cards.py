"""Sharing one machine's NVIDIA cards among jobs, with no need for torch.

Snakemake starts no more jobs than there are cards for, but does not say which cards are free. So
each card has a file, which a job keeps locked for as long as its process lives.
"""

import os
import subprocess
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from answerlens.errors import InputError
from answerlens.io.progress import log

POOL_VARIABLE = "ANSWERLENS_CARDS"


def visible_cards() -> list[str]:
    """The names of the cards that this process may use, as CUDA_VISIBLE_DEVICES takes them."""
    try:
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        cards = subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()
    except OSError, subprocess.CalledProcessError:
        return []
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return cards

    def exists(name: str) -> bool:
        return int(name) < len(cards) if name.isdecimal() else name.startswith(("GPU-", "MIG-"))

    # CUDA too reads the list only up to the first wrong name, such as -1.
    return list(takewhile(exists, map(str.strip, chosen.split(","))))


def offer_cards(cards: list[str], folder: Path) -> None:
    """Lets the jobs that this process starts take these cards, by lock files in `folder`."""
    folder.mkdir()
    for number, card in enumerate(cards):
        (folder / f"{number:03}").write_text(card)
    os.environ[POOL_VARIABLE] = str(folder)


def take_cards(count: int) -> None:
    """Hides all cards but `count` free ones, if cards are on offer. CUDA must not have started."""
    if not (folder := os.environ.pop(POOL_VARIABLE, None)):
        return
    import fcntl

    taken: list[str] = []
    for path in sorted(Path(folder).iterdir()):
        if len(taken) < count:
            with suppress(BlockingIOError):
                fcntl.flock(os.open(path, os.O_RDWR), fcntl.LOCK_EX | fcntl.LOCK_NB)
                taken.append(path.read_text())
    if len(taken) < count:
        raise InputError(
            f"This job needs {count} GPUs, and the run's other jobs left {len(taken)}."
        )
    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(taken)
    log.info("Took the cards: %s", ", ".join(taken))
