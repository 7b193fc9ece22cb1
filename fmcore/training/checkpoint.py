"""Saving and restoring a training run."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

import msgspec

from ..core.arrays import NamedArrays
from ..core.errors import OptionError
from ..core.mappings import invert_names, rename_keys
from ..data.simulations import SimulationDataset
from ..io.archive import ArchiveFormat
from ..io.atomic import require_writable
from ..io.paths import PathLike, normalize_path
from .budget import Budget
from .state import STORED_STATE_NAMES, TrainState

CHECKPOINT_FORMAT = ArchiveFormat("fmcore checkpoint", (1,))
_SAVE_INTERVAL_SECONDS = 20.0  # seconds, or longer where writing would take over 2% of the time


class Checkpoint:
    """An existing file at `path` replaces `initial_state`. With no `path`, nothing is saved."""

    def __init__(self, path: PathLike | None, initial_state: TrainState, budget: Budget) -> None:
        self._path, self.state, self.budget = path, initial_state, budget
        self.arrays: NamedArrays = {}
        if path is not None and normalize_path(path).exists():
            _, self.arrays, metadata = CHECKPOINT_FORMAT.read_file(path)
            fields = rename_keys(metadata, invert_names(STORED_STATE_NAMES))
            self.state = msgspec.convert(fields, TrainState)
            if self.state.fingerprint != initial_state.fingerprint:
                raise OptionError(
                    f"the checkpoint {path} has another problem, seed, budget, width, layers or "
                    "start; "
                    "repeat the original options, or delete it to restart"
                )
            budget.set_elapsed_seconds(self.state.elapsed_seconds)
        elif path is not None:
            require_writable(path)
        self._next_save_time = time.monotonic() + _SAVE_INTERVAL_SECONDS

    @contextmanager
    def save_periodically(
        self, get_arrays: Callable[[], NamedArrays]
    ) -> Iterator[Callable[[], None]]:
        """Yield a function that saves `get_arrays()` when a save is due. Any exit also saves."""

        def save_if_due() -> None:
            if time.monotonic() > self._next_save_time:
                self._write_file(get_arrays)

        try:
            yield save_if_due
        finally:
            self._write_file(get_arrays)

    def _write_file(self, get_arrays: Callable[[], NamedArrays]) -> None:
        if self._path is None:
            return
        self.arrays |= get_arrays()
        start, self.state.elapsed_seconds = time.monotonic(), self.budget.elapsed_seconds
        fields = {name: value for name, value in asdict(self.state).items() if value is not None}
        CHECKPOINT_FORMAT.write_file(
            self._path, self.arrays, rename_keys(fields, STORED_STATE_NAMES)
        )
        self._next_save_time = time.monotonic() + max(
            _SAVE_INTERVAL_SECONDS, 50 * (time.monotonic() - start)
        )


def encode_simulations(datasets: SimulationDataset) -> NamedArrays:
    return {"rows": datasets.rows, "starts": datasets.offsets, "theta": datasets.theta}


def decode_simulations(arrays: NamedArrays) -> SimulationDataset:
    return SimulationDataset(arrays["rows"], arrays["starts"], arrays["theta"])
