"""Where a model job computes."""

import os
import re
import sys
import warnings

import torch

from answerlens.errors import InputError
from answerlens.machine.cards import take_cards
from answerlens.machine.heap import keep_freed_memory

# Slurm sets these only in a job that holds a GPU.
SLURM_GPU_VARIABLES = ("SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE")


def choose_device(wanted: str = "auto") -> str:
    """`cuda`, `mps` or `cpu`. A job that was promised a GPU never falls back to the CPU."""
    if wanted in ("auto", "cuda") and torch.cuda.is_available():
        _require_code_for_cards()
        return "cuda"
    if wanted in ("auto", "mps") and torch.backends.mps.is_available():
        return "mps"
    if wanted == "mps":
        raise InputError(
            f"This is to run on Apple's GPU, but torch {torch.__version__} finds no MPS device. "
            "Set `device: cpu`."
        )
    given = any(os.environ.get(name) for name in SLURM_GPU_VARIABLES)
    if wanted == "cuda" or (wanted == "auto" and given):
        reason = "This is to run on a GPU" if wanted == "cuda" else "Slurm gave this job a GPU"
        raise InputError(
            f"{reason}, but torch {torch.__version__} finds no CUDA device. Install a CUDA build "
            "of torch that fits the node's driver (docs/cluster.md), or set `device: cpu`."
        )
    return "cpu"


def claim_device(wanted: str, cards: int = 1) -> str:
    """`choose_device`, for a process that is ours alone. Its cards are `cuda:0` and up."""
    if wanted in ("auto", "cuda"):
        take_cards(cards)
    if (device := choose_device(wanted)) == "cpu":
        keep_freed_memory()
    return device


def _require_code_for_cards() -> None:
    """Or the first product would fail, with "no kernel image is available"."""
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    if not built:  # as for AMD's cards
        return
    code = [(kind, (int(major), int(minor))) for kind, major, minor in built]
    for index in range(torch.cuda.device_count()):
        with warnings.catch_warnings(action="ignore"):  # torch's own advice installs nothing
            card = torch.cuda.get_device_capability(index)
        # Machine code (sm) runs within its generation. The driver compiles the rest for any later.
        if not any(at <= card and (kind == "compute" or at[0] == card[0]) for kind, at in code):
            raise InputError(
                f"torch {torch.__version__} has no code for the {torch.cuda.get_device_name(index)}"
                f" (sm_{card[0]}{card[1]}). {_install_advice(card)} Or use other cards, or set "
                "`device: cpu`."
            )


def _install_advice(card: tuple[int, int]) -> str:
    if card < (5, 0):
        return "No build of it has."
    build = "cu126" if card < (10, 0) else "cu130"
    # Without the local version, pip would take the installed build for the one that is asked for.
    return (
        f"Install a build that has: `{sys.executable} -m pip install "
        f"torch=={torch.__version__.partition('+')[0]}+{build} "
        f"--extra-index-url https://download.pytorch.org/whl/{build}`."
    )


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether it multiplies bfloat16 faster than float32. Others are much slower at it."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
