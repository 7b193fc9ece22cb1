"""Choose the Triton kernel's tiling from the network's shape and the device's limits."""

from functools import cache
from typing import Literal, NamedTuple

import numpy as np
import torch

from ..layout import SolverParameters

MAX_SHARED_BYTES_BY_CAPABILITY = {
    80: 166_912,
    89: 101_376,
    90: 232_448,
}  # per thread block, by compute capability


class Tiling(NamedTuple):
    """Hold the kernel's compile-time tuning options."""

    tile_size: int  # draws per tile: at least 16 per warp, and at least 64 for wgmma
    warp_count: int
    # The unfolded forms keep the weights "resident" in shared memory or reload them ("streamed").
    form: Literal["folded", "resident", "streamed"]
    chunk_size: int = 64  # hidden units per matrix product
    max_registers: int | None = None  # per thread


def choose_tiling[Array: (np.ndarray, torch.Tensor)](
    parameters: SolverParameters[Array], compute_capability: int, shared_bytes: int
) -> Tiling:
    """Return the tiling for a device with `shared_bytes` of shared memory per thread block.

    The choice does not depend on the dataset or draw count, because the forms round differently.
    """
    block_count, hidden_size, width = parameters.up_proj.shape
    parameter_count = len(parameters.marginal_table)
    is_large_network = width > 64 or parameter_count > 32
    if hidden_size <= 32 and len(parameters.step_size) <= 2 and not is_large_network:
        # On an H100, max_registers=128 fits four programs per multiprocessor: 27% more draws/s.
        should_limit_registers = (
            compute_capability == 90 and parameter_count <= 8 and block_count > 1
        )
        return Tiling(64, 4, "folded", max_registers=128 if should_limit_registers else None)
    if is_large_network:
        # Without max_registers, ptxas for sm_80 uses 32 registers and spills 69 kB.
        return Tiling(64, 4, "streamed", max_registers=255)
    # The float16 weights, plus 32 KiB for the per-dataset matrices and for layout conversions.
    required_bytes = 4 * block_count * hidden_size * width + 32_768
    return Tiling(128, 8, "resident" if required_bytes <= shared_bytes else "streamed")


@cache
def get_device_limits(device: torch.device) -> tuple[int, int]:
    """Return the compute capability (90 for 9.0) and the shared memory per block, in bytes."""
    if device.type != "cuda":  # the Triton interpreter runs on CPU tensors
        return 90, MAX_SHARED_BYTES_BY_CAPABILITY[90]
    properties = torch.cuda.get_device_properties(device)
    return 10 * properties.major + properties.minor, properties.shared_memory_per_block_optin
