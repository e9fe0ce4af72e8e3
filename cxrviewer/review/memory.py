"""Giving freed memory back to the system. Left to itself, glibc keeps hundreds of megabytes of it."""

import ctypes
import sys

_MMAP_THRESHOLD = -3
_libc = ctypes.CDLL(None) if sys.platform == "linux" else None
_glibc = _libc if hasattr(_libc, "malloc_trim") else None


def map_large_blocks() -> None:
    """A film's pixels then go back as soon as they are freed."""
    if _glibc:
        _glibc.mallopt(_MMAP_THRESHOLD, 4 * 2**20)


def release_freed_memory() -> None:
    """For what was freed in small blocks. It takes milliseconds, so call it on a background thread."""
    if _glibc:
        _glibc.malloc_trim(0)
