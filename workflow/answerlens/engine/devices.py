"""Where a model job computes."""

import os

import torch

from answerlens.errors import InputError
from answerlens.heap import keep_freed_memory

# Slurm sets these only in a job that holds a GPU.
SLURM_GPU_VARIABLES = ("SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE")


def choose_device(wanted: str = "auto") -> str:
    """`cuda` or `cpu`. A job that was promised a GPU never falls back to the CPU."""
    if wanted != "cpu" and torch.cuda.is_available():
        return "cuda"
    given = any(os.environ.get(name) for name in SLURM_GPU_VARIABLES)
    if wanted == "cuda" or (wanted == "auto" and given):
        reason = "`device` is cuda" if wanted == "cuda" else "Slurm gave this job a GPU"
        raise InputError(
            f"{reason}, but torch {torch.__version__} finds no CUDA device. Install a CUDA build "
            "of torch that fits the node's driver (docs/cluster.md), or set `device: cpu`."
        )
    return "cpu"


def claim_device(wanted: str) -> str:
    """`choose_device`, for a process that is ours alone."""
    if (device := choose_device(wanted)) == "cpu":
        keep_freed_memory()
    return device


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether it multiplies bfloat16 faster than float32. Others are much slower at it."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
