"""The OOD detector on the numba kernel. `fmcore.nn.ood` is the reference."""

import numpy as np

from fmcore_kernels.cpu.ood import compute_log_odds

from ..core.arrays import NamedArrays
from ..data.ragged import EncoderInput
from ..model.config import CORRUPTION_TYPES, OOD_LAYERS


class OODDetector:
    def __init__(self, weights: NamedArrays) -> None:
        input_proj, hidden_proj, pooled_proj, output_proj = (
            weights[name].T.copy() for name in OOD_LAYERS
        )
        self._weights = weights["input_scaling"], input_proj, hidden_proj, pooled_proj, output_proj

    def compute_log_odds(self, observations: EncoderInput) -> np.ndarray:
        """Return [dataset, corruption type]."""
        out = np.empty((len(observations), len(CORRUPTION_TYPES)), np.float32)
        compute_log_odds(*self._weights, observations.rows, observations.offsets, out)
        return out
