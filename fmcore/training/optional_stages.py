"""Turning an error in a stage after the flow into a warning, so that the flow is not lost."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from .watchdog import SimulatorTimeout


class OptionalStages:
    def __init__(self) -> None:
        self.failures: list[str] = []  # of the stages that a model needs in order to pass

    @contextmanager
    def catch_errors(self, stage: str, is_required: bool) -> Iterator[None]:
        try:
            yield
        except (Exception, SimulatorTimeout) as error:
            cause = f"{stage} raised {type(error).__name__}: {' '.join(str(error).split()):.200}"
            warnings.warn(f"{cause}. The model is kept without that stage.", stacklevel=3)
            if is_required:
                self.failures.append(cause)
