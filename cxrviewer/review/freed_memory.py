"""Giving freed memory back to the system. Left to itself, glibc keeps hundreds of megabytes of it."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_MMAP_THRESHOLD = -3
_libc = ctypes.CDLL(None) if sys.platform == "linux" else None
_glibc = _libc if hasattr(_libc, "malloc_trim") else None


def map_large_blocks(from_bytes: int = 4 * 2**20) -> None:
    """These go back as soon as they are freed: a film's pixels do, and a frame's are quicker to use again."""
    if _glibc:
        _glibc.mallopt(_MMAP_THRESHOLD, from_bytes)


@contextmanager
def keeping_little_memory() -> Iterator[None]:
    """For loading a network, which copies each of its many weights several times."""
    map_large_blocks(128 * 2**10)
    try:
        yield
    finally:
        map_large_blocks()
        release_freed_memory()


def release_freed_memory() -> None:
    """For what was freed in small blocks. It takes milliseconds, so call it on a background thread."""
    if _glibc:
        _glibc.malloc_trim(0)
