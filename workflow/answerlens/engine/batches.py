"""Work in batches that are sized by tokens and shrink when the GPU runs out of memory."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch

from answerlens.engine.network import Network
from answerlens.errors import InputError
from answerlens.progress import log

BATCH_TOKENS = 8192
CPU_PASS_TOKENS = 1536  # more would push one block's activations out of the cache


def pass_budget(network: Network, batch_tokens: int) -> int:
    """How many tokens to put through the blocks at once."""
    return min(batch_tokens, CPU_PASS_TOKENS) if network.device.type == "cpu" else batch_tokens


def in_batches[Result](
    costs: np.ndarray, budget: int, work: Callable[[slice], Result]
) -> Iterator[Result]:
    """Calls `work` on consecutive slices of the items. A slice costs at most `budget` unless it is
    a single item."""
    start, left = 0, int(costs.sum())
    while start < len(costs):
        totals = costs[start : start + budget].cumsum()
        even = left / math.ceil(left / budget)  # a small last batch would multiply slowly
        count = max(1, int(((totals <= budget) & (np.append(0, totals[:-1]) < even)).sum()))
        try:
            with torch.inference_mode():
                result = work(slice(start, start + count))
        except torch.OutOfMemoryError:
            if count == 1:
                raise InputError(
                    "The GPU ran out of memory on a single text. Use a GPU with more memory, "
                    "a smaller `dtype` or a smaller model."
                ) from None
            budget = max(1, int(totals[count - 1]) // 2)
            log.info("The GPU ran out of memory. Batches now hold %d tokens.", budget)
            continue
        yield result
        start, left = start + count, left - int(totals[count - 1])
