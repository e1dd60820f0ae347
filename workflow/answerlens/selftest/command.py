"""Runs the trials in each precision, judges them, and words the result."""

import gc
import platform
import tempfile
from collections.abc import Generator, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers

from answerlens import __version__
from answerlens.engine.devices import claim_device
from answerlens.engine.kinds import fetch_loadable
from answerlens.engine.loading import load_model, load_weights, saved_precision
from answerlens.engine.placement import cards_of
from answerlens.engine.proof import computing_in_float32
from answerlens.errors import InputError
from answerlens.hub.models import Checkpoint
from answerlens.selftest.plain import Plain
from answerlens.selftest.random_model import save_random_llama
from answerlens.selftest.trials import Trial, engine_trials, lens_divergences, timed

PRECISIONS = ("float32", "float16", "bfloat16")
TIMES_THEIRS = 2  # the most error that passes, as a multiple of plain transformers' own
NEGLIGIBLE = 1e-4  # an error that passes in any case: float32's rounding, in a deep model
LINE = "{:<9} {:<11} {:>9} {:>12}   {:>8} {:>12}   {}"


def selftest_lines(source: str | None, dtype: str | None, wanted: str, gpus: int) -> Iterator[str]:
    """Raises InputError after the last line if anything failed."""
    transformers.logging.disable_progress_bar()
    yield (
        f"answerlens {__version__}, Python {platform.python_version()}, torch {torch.__version__}, "
        f"transformers {transformers.__version__}, {platform.system()} {platform.machine()}"
    )
    device = claim_device(wanted, gpus)
    cards = cards_of(device, gpus)
    yield f"Device: {', '.join(map(_describe, cards))}"
    failed = []
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = fetch_loadable(source) if source else save_random_llama(Path(folder), device)
        # A CPU shares no kernel with the device, but would take long over a user's model.
        reference = cards if source else ["cpu"]
        yield f"Model: {checkpoint.source}. Errors are against float32 on {reference[0]}."
        yield LINE.format("", "", "error", "transformers", "seconds", "transformers", "").rstrip()
        for precision in [dtype] if dtype else PRECISIONS:
            try:
                passed = yield from _try_precision(checkpoint, precision, device, cards, reference)
            except Exception as error:  # whatever a device raises belongs in the report
                kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
                passed = False
                yield f"{precision:<9} FAILED. {kind}{' '.join(str(error).split())[:400]}"
            if not passed:
                failed.append(precision)
    if failed:
        raise InputError(
            f"The self-test failed in {' and '.join(failed)}. Use another `dtype` or `device` "
            "here, and paste the lines above into a bug report."
        )
    yield "All passed."


def _try_precision(
    checkpoint: Checkpoint, precision: str, device: str, cards: list[str], reference: list[str]
) -> Generator[str, None, bool]:
    """One copy of the model is loaded at a time."""
    gc.collect()  # a model's layers refer to each other
    model = load_model(
        checkpoint, dtype=precision, device=device, gpus=len(cards), exact_inputs=True
    )
    trials, (logit, tuned) = list(engine_trials(model)), lens_divergences(model)
    del model
    verdicts = [tuned < logit]
    exact = _in_float32(checkpoint, trials, reference)
    for trial, truth, (seconds, theirs) in zip(
        trials, exact, _in_precision(checkpoint, trials, precision, cards), strict=True
    ):
        ours, own = _mean_error(trial.result, truth), _mean_error(theirs, truth)
        verdicts.append(ours <= max(NEGLIGIBLE, TIMES_THEIRS * own))
        figures = (f"{ours:.1e}", f"{own:.1e}", f"{trial.seconds:.4f}", f"{seconds:.4f}")
        yield LINE.format(precision, trial.name, *figures, "ok" if verdicts[-1] else "FAILED")
    fall = f"KL divergence from {logit:.2f} to {tuned:.2f}"
    yield f"{precision:<9} tuned lens  {fall:<46}   {'ok' if verdicts[0] else 'FAILED'}"
    return all(verdicts)


@torch.no_grad()
def _in_float32(
    checkpoint: Checkpoint, trials: Sequence[Trial], cards: list[str]
) -> list[np.ndarray]:
    gc.collect()
    plain = Plain(load_weights(checkpoint, saved_precision(checkpoint), cards), torch.float32)
    with computing_in_float32(plain.model):
        return [trial.repeat(plain) for trial in trials]


@torch.no_grad()
def _in_precision(
    checkpoint: Checkpoint, trials: Sequence[Trial], precision: str, cards: list[str]
) -> list[tuple[float, np.ndarray]]:
    """The seconds and the result of plain transformers."""
    gc.collect()
    plain = Plain(load_weights(checkpoint, precision, cards), getattr(torch, precision))
    return [
        (timed(partial(trial.rival, plain))[0], trial.repeat(plain))
        if trial.rival
        else timed(partial(trial.repeat, plain))
        for trial in trials
    ]


def _mean_error(values: np.ndarray, exact: np.ndarray) -> float:
    """Relative, over all vectors along the last axis."""
    values, exact = values.astype(float), exact.astype(float)
    lengths = np.linalg.norm(exact, axis=-1).clip(1e-30)
    return float((np.linalg.norm(values - exact, axis=-1) / lengths).mean())


def _describe(card: str) -> str:
    if card.startswith("cuda"):
        about = torch.cuda.get_device_properties(card)
        return f"{about.name} (sm_{about.major}{about.minor}, {about.total_memory / 1e9:.0f} GB)"
    if card == "mps":
        return f"Apple's GPU, macOS {platform.mac_ver()[0]}"
    name = torch.cpu.get_capabilities().get("cpu_name", "a CPU")
    return f"{name} ({torch.backends.cpu.get_cpu_capability()}), threads: {torch.get_num_threads()}"
