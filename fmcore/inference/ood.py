"""Flagging and rejecting datasets that are out of the training distribution (OOD)."""

from dataclasses import replace

import numpy as np

from ..backends.cpu_ood import OODDetector
from ..core.errors import DataError
from ..data.observations import ObservationBatch, require_any_dataset
from ..model.config import CORRUPTION_TYPES
from ..model.model import Model


class OODFilter:
    def __init__(self, model: Model) -> None:
        self._typical_ranges, self._weights = model.schema.typical_ranges, model.ood_weights
        self._detector = OODDetector(model.ood_weights) if model.ood_weights else None

    def filter_datasets(self, batch: ObservationBatch, skip_invalid: bool) -> ObservationBatch:
        """Set `ood_flags`. A rejected dataset raises, or with `skip_invalid` is skipped."""
        flags, reasons = np.zeros(len(batch), bool), {}
        low, high = self._typical_ranges
        if np.count_nonzero(is_atypical := (batch.rows < low) | (batch.rows > high)):
            flags = np.logical_or.reduceat(is_atypical.any(1), batch.offsets[:-1])
        if self._detector:
            log_odds = self._detector.compute_log_odds(batch.encoder_input)
            is_flagged, is_rejected = log_odds.max(1) > self._weights["thresholds"][:, None]
            flags |= is_flagged
            for index in is_rejected.nonzero()[0]:
                reasons[index] = (
                    f"dataset {batch.get_id(index)!r}: its observations are jointly far from the "
                    f"simulations; {CORRUPTION_TYPES[log_odds[index].argmax()]}"
                )
                if not skip_invalid:
                    raise DataError(reasons[index])
        batch = replace(batch, ood_flags=flags).drop_datasets(reasons)
        require_any_dataset(len(batch), batch.skipped)
        return batch
