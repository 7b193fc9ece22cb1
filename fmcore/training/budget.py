"""The limits of a training run in minutes, steps and simulations, and its progress."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Integral, Real

from ..core.errors import OptionError

# The OOD detector and distillation together get this many minutes, within these fractions.
_POST_FLOW_MINUTES, _MIN_POST_FLOW_FRACTION, _MAX_POST_FLOW_FRACTION = 4, 0.06, 0.2
_MAX_SETUP_FRACTION = 0.1
_FINALIZATION_SECONDS = 16  # for the diagnostics, and the pruned student's graph


@dataclass
class Budget:
    """Training ends with whichever of `minutes` and `steps` is exhausted first."""

    minutes: float | None
    steps: int | None
    simulations: int | None

    def __post_init__(self) -> None:
        for name, kind in (("minutes", Real), ("steps", Integral), ("simulations", Integral)):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, kind) and 0 < float(value) < 1e15):
                expected = "integer" if kind is Integral else "number"
                raise OptionError(f"{name} must be a positive {expected}, not {value!r}")
        if self.minutes is None and self.steps is None:
            if self.simulations is None:
                self.minutes = 5.0
            else:
                self.steps = min(max(self.simulations // 4, 2000), 20_000)
        self.set_elapsed_seconds(0.0)

    def set_elapsed_seconds(self, seconds: float) -> None:
        self._start = time.monotonic() - seconds

    @property
    def elapsed_seconds(self) -> float:
        return time.monotonic() - self._start

    @property
    def elapsed_fraction(self) -> float:
        """The fraction of `minutes` that has passed; 0 if there is no time limit."""
        return self.elapsed_seconds / (60 * self.minutes) if self.minutes else 0.0

    def get_progress(self, flow_step: int) -> float:
        step_fraction = (1 - _MAX_POST_FLOW_FRACTION) * flow_step / self.steps if self.steps else 0
        return max(self.elapsed_fraction, step_fraction)

    @contextmanager
    def limit_setup_cost(self) -> Iterator[None]:
        """Count the block against `minutes` up to a limit, so that a short run still trains."""
        start = self.elapsed_seconds
        yield
        if self.minutes:
            limit = start + _MAX_SETUP_FRACTION * 60 * self.minutes
            self.set_elapsed_seconds(min(self.elapsed_seconds, limit))

    def build_flow_stage(self, start_fraction: float) -> "Stage":
        reserved_fraction = 0.0
        if self.minutes:
            reserved_fraction = max(_POST_FLOW_MINUTES / self.minutes, _MIN_POST_FLOW_FRACTION)
        return Stage(
            self, start_fraction, 1 - min(reserved_fraction, _MAX_POST_FLOW_FRACTION), self.steps
        )

    def build_ood_stage(self, flow_step_count: int) -> "Stage":
        """Return a stage of at most 40% of the remaining time; distillation gets the rest."""
        stage = self.build_distillation_stage(flow_step_count).build_first_substage(0.4)
        return replace(stage, step_count=min(max(flow_step_count // 4, 1), 6000))

    def build_distillation_stage(self, flow_step_count: int) -> "Stage":
        """It gets the remaining time, and steps in proportion to the flow's."""
        step_count = max(flow_step_count // 3 if self.steps else flow_step_count, 2)
        if not self.minutes:
            return Stage(self, 0, 1, step_count)
        reserved_fraction = min(
            _FINALIZATION_SECONDS / (60 * self.minutes), _MAX_POST_FLOW_FRACTION / 4
        )
        return Stage(self, self.elapsed_fraction, 1 - reserved_fraction, step_count)


@dataclass
class Stage:
    """A part of the budget, between two fractions of its minutes and with its own step limit."""

    budget: Budget
    start_fraction: float
    end_fraction: float
    step_count: int | None

    def get_progress(self, step: int) -> float:
        if (elapsed := self.budget.elapsed_fraction) >= self.end_fraction:
            return 1.0
        time_progress = (elapsed - self.start_fraction) / (self.end_fraction - self.start_fraction)
        return min(max(time_progress, step / self.step_count if self.step_count else 0.0), 1.0)

    def build_first_substage(self, fraction: float) -> "Stage":
        """Return a stage that starts now, with `fraction` of the steps and the remaining time."""
        now = self.budget.elapsed_fraction
        step_count = self.step_count and max(round(fraction * self.step_count), 1)
        return Stage(self.budget, now, now + fraction * (self.end_fraction - now), step_count)

    def build_remaining_substage(self, fraction: float) -> "Stage":
        """Return what remains once `build_first_substage(fraction)` has run."""
        return replace(self.build_first_substage(1 - fraction), end_fraction=self.end_fraction)
