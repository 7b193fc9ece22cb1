"""Distribute CPU kernel calls over Python threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numba


def get_thread_count() -> int:
    """Return numba's configured thread count, which defaults to the number of usable cores."""
    try:
        numba.threading_layer()
    except ValueError:
        # `get_num_threads` would initialize a threading layer, which makes `fork` unsafe.
        return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return numba.get_num_threads()


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """Apply `function` to each of `items` in a thread pool, and return the results in order.

    Kernels release the GIL and run on Python threads, because each of numba's threading layers is
    either not thread-safe or not fork-safe.
    """
    if len(items) <= 1 or get_thread_count() == 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(get_thread_count()) as executor:
        return list(executor.map(function, items))


def split_range(length: int, chunk_size: int) -> list[slice]:
    """Split `range(length)` into consecutive slices of at most `chunk_size` indices."""
    return [slice(start, min(start + chunk_size, length)) for start in range(0, length, chunk_size)]
