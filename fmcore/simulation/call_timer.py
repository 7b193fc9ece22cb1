"""Timing the simulator call in progress, for training's watchdog thread."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class CallTimer:
    def __init__(self) -> None:
        self.max_seconds = 0.0  # of a finished call
        self._start: float | None = None

    @property
    def elapsed_seconds(self) -> float:
        return 0.0 if (start := self._start) is None else time.monotonic() - start

    @contextmanager
    def measure_call(self) -> Iterator[None]:
        self._start = time.monotonic()
        try:
            yield
            self.max_seconds = max(self.max_seconds, self.elapsed_seconds)
        finally:
            self._start = None
