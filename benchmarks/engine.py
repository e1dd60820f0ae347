"""Times each kind of model work beside batched nnsight, and checks that the two agree.

    python benchmarks/engine.py --data downloads --model EleutherAI/pythia-410m
    python benchmarks/engine.py --random-layers 32 --dtype float16    # Llama-2-7B's shape, offline

Without --data, the shipped sample stands in for MuSeRC and CounterFact.
"""

import argparse
import tempfile
from itertools import islice
from statistics import median

import inputs
from answerlens.engine.devices import choose_device
from harness import data_folder, prepare_machine, product_rate, row, timed
from works import KINDS, Bench, Work

TOLERANCE = {"float32": 2e-3, "float16": 0.1, "bfloat16": 0.3}
REPEATS, ENOUGH_SECONDS = 3, 10  # a side that takes longer than that runs once


def main(source: str, given: argparse.Namespace, device: str) -> None:
    prepare_machine("nnsight", device=device, dtype=given.dtype)
    bench = Bench(source, given.data, device, given.dtype)
    most = 1 if given.small else None
    works = [work for kind in given.only for work in islice(bench.works(kind), most)]
    stock = {} if given.faster_peer_only else {w.name: timed(w.theirs, device)[0] for w in works}
    bench.take_peer(faster=True)
    row("Work", "Time", "× nnsight", "× faster peer", "Rate", "GB, ours / peer", "Error")
    for work in works:
        (ours, theirs), memory, error = side_by_side(work, device)
        rate = product_rate(device, given.dtype)  # afresh, since a shared machine's drifts
        row(
            work.name,
            f"{ours:.1f} s",
            f"{stock[work.name].seconds / ours:.1f}" if stock else "",
            f"{theirs / ours:.1f}",
            f"{work.operations / rate / ours:.0%} of {rate / 1e9:.0f} GFLOP/s",
            " / ".join(f"{side / 1e9:.1f}" for side in memory),
            f"{error:.0e}",
        )
        assert error < TOLERANCE[given.dtype]


def side_by_side(work: Work, device: str) -> tuple[list[float], list[float], float]:
    """The median seconds of ours and the peer's in turn, their memory, and how far they differ."""
    sides = (work.ours, work.theirs)
    costs, results = zip(*(timed(side, device) for side in sides), strict=True)
    times = [[cost.seconds] for cost in costs]
    for _ in range(REPEATS - 1):
        for side, seconds in zip(sides, times, strict=True):
            if seconds[0] < ENOUGH_SECONDS:
                seconds.append(timed(side, device, fresh=False)[0].seconds)
    return list(map(median, times)), [cost.memory for cost in costs], work.error(*results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", type=data_folder, help="a folder with muserc/ and counterfact/")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--random-layers", type=int, help="in place of --model")
    parser.add_argument("--experts", action="store_true", help="make those a mixture of experts")
    parser.add_argument("--dtype", choices=TOLERANCE, default="float32")
    parser.add_argument("--only", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--small", action="store_true", help="only the first input of each kind")
    parser.add_argument("--faster-peer-only", action="store_true", help="skip plain nnsight")
    given, device = parser.parse_args(), choose_device()
    with tempfile.TemporaryDirectory() as folder:
        if given.random_layers:
            inputs.save_random_model(folder, given.random_layers, device, given.experts)
        main(folder if given.random_layers else given.model, given, device)
