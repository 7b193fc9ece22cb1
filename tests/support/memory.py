import tracemalloc


def trace_peak_bytes(function):
    """Return the result of `function()`, and its peak traced memory in bytes."""
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
