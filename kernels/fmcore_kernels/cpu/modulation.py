"""Build and index the modulation vectors of `layout` inside CPU kernels."""

import numpy as np

from .. import layout
from .jit import compile_inline

get_block_offset = compile_inline(layout.get_block_offset)


@compile_inline
def add_time_embedding(out: np.ndarray, modulation: np.ndarray, time_embedding: np.ndarray) -> None:
    """Write `modulation` [K] + `time_embedding` [evaluation, K] to `out` [evaluation, K]."""
    for i in range(len(time_embedding)):
        for j in range(len(modulation)):
            out[i, j] = modulation[j] + time_embedding[i, j]
