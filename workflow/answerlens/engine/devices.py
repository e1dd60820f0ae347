"""Where a model job computes."""

import ctypes
import os
import platform

import torch

from answerlens.errors import InputError

# Slurm sets these only in a job that holds a GPU.
SLURM_GPU_VARIABLES = ("SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE")
GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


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
    _keep_freed_memory()
    return "cpu"


def _keep_freed_memory() -> None:
    """glibc hands each large freed tensor back to the kernel, and the next one faults in page by
    page, which can take half of a run. This makes it reuse them, as CUDA's allocator does."""
    if GLIBC:
        trim_threshold, mmap_max = -1, -4  # from malloc.h
        GLIBC.mallopt(mmap_max, 0)
        GLIBC.mallopt(trim_threshold, -1)  # never


def release_freed_memory() -> None:
    if GLIBC:
        GLIBC.malloc_trim(0)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether it multiplies bfloat16 faster than float32. Others are much slower at it."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
