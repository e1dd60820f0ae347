"""Work in batches that are sized by tokens and shrink when memory runs out."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch

from answerlens.engine.network import Network
from answerlens.errors import InputError
from answerlens.io.progress import log

BATCH_TOKENS = 8192
CPU_PASS_TOKENS = 1536  # more would push one block's activations out of the cache
# MPS, the CUDA runtime, cuBLAS and the CPU's allocator raise a plain RuntimeError.
REFUSED_ALLOCATION = "out of memory|ALLOC_FAILED|allocate memory|bad_alloc"


def pass_budget(network: Network, batch_tokens: int) -> int:
    """How many tokens to put through the blocks at once."""
    return min(batch_tokens, CPU_PASS_TOKENS) if network.device.type == "cpu" else batch_tokens


@dataclass
class Budget:
    """The most that a batch may cost. It halves, for good, whenever memory runs out."""

    most: int

    def batches[Result](
        self, costs: np.ndarray, work: Callable[[slice], Result]
    ) -> Iterator[Result]:
        """Calls `work` on consecutive slices of the items. A slice is within the budget unless it
        is a single item. `work` must change nothing until it has its result."""
        start, left = 0, int(costs.sum())
        while start < len(costs):
            totals = costs[start : start + self.most].cumsum()
            even = left / math.ceil(left / self.most)  # a small last batch would multiply slowly
            count = max(1, int(((totals <= self.most) & (np.append(0, totals[:-1]) < even)).sum()))
            try:
                with explaining_memory("on a single text"), torch.inference_mode():
                    result = work(slice(start, start + count))
            except OutOfMemory:
                if count == 1:
                    raise
                self.most = max(1, int(totals[count - 1]) // 2)
                log.info("Memory ran out, so batches are now half as large.")
                continue
            yield result
            start, left = start + count, left - int(totals[count - 1])


class OutOfMemory(InputError):
    """The device, or the host, refused an allocation."""


def is_out_of_memory(error: Exception) -> bool:
    known = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return known or bool(re.search(REFUSED_ALLOCATION, str(error)))


@contextmanager
def explaining_memory(when: str) -> Iterator[None]:
    """Turns each of the ways in which torch runs out of memory into `OutOfMemory`."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise OutOfMemory(
            f"Memory ran out {when}. Use a device with more, more `gpus`, half precision as "
            "`dtype`, or a smaller model."
        ) from None
