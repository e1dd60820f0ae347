"""What glibc does with freed memory. On other systems these do nothing."""

import ctypes
import platform

GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory() -> None:
    """glibc hands each large freed tensor back to the kernel, and the next one faults in page by
    page, which can take half of a run. This makes it reuse them, as CUDA's allocator does.

    It lasts as long as the process, so it is for our own processes, and not for a user's notebook.
    """
    if GLIBC:
        trim_threshold, mmap_max = -1, -4  # from malloc.h
        GLIBC.mallopt(mmap_max, 0)
        GLIBC.mallopt(trim_threshold, -1)  # never


def release_freed_memory() -> None:
    if GLIBC:
        GLIBC.malloc_trim(0)
