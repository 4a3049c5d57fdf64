"""Keeping the memory of freed arrays for the next ones."""

import ctypes
from functools import cache

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
"""The numbers of these two settings in glibc's malloc.h."""


@cache
def keep_freed_memory() -> None:
    """Let this process hold on to 256 MB that it has freed, in pieces of up to 32 MB (see mallopt(3)).

    Otherwise glibc returns each batch's arrays to the system, and the next batch spends up to a third of its
    time getting their pages back. Other C libraries have no such setting.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_TRIM_THRESHOLD, 256 << 20)
        mallopt(_MMAP_THRESHOLD, 32 << 20)
