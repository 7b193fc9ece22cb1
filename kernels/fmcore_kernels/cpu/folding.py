"""Build and evaluate the folded form of `layout` on a CPU.

The features are a constant 1, the state x, and each block's hidden units. One matrix
[block · H + P, feature] represents an evaluation: each block's H rows multiply the features that
precede the block's hidden units, and the last P rows give the velocity v.
"""

import numpy as np

from ..layout import SolverParameters
from .jit import compile_inline, compile_kernel
from .layers import allocate_tile
from .modulation import get_block_offset
from .simd import LANE_COUNT, apply_dense_layer

_MAX_FOLDED_EVALUATION_COUNT = 4  # up to this count, the folded matrices stay in the CPU cache
# Folding takes about as long as this many folded draws plus one tile of unfolded draws.
_FOLDING_COST_IN_DRAWS = 90


@compile_inline
def count_multiply_adds(parameters: SolverParameters[np.ndarray]) -> tuple[int, int]:
    """Return the multiply-adds per draw and evaluation, in the unfolded and the folded form."""
    block_count, hidden_size, width = parameters.up_proj.shape
    parameter_count = len(parameters.marginal_table)
    unfolded_cost = 2 * width * (block_count * hidden_size + parameter_count)
    inter_block_cost = block_count * (block_count - 1) // 2 * hidden_size**2
    state_cost = (2 * block_count * hidden_size + parameter_count) * (parameter_count + 1)
    return unfolded_cost, inter_block_cost + state_cost


@compile_inline
def should_fold(parameters: SolverParameters[np.ndarray], draw_count: int) -> bool:
    """Return whether folding saves 10% of the multiply-adds for a dataset's `draw_count` draws."""
    unfolded_cost, folded_cost = count_multiply_adds(parameters)
    fits_in_cache = len(parameters.step_size) <= _MAX_FOLDED_EVALUATION_COUNT
    total_cost = folded_cost * (draw_count + _FOLDING_COST_IN_DRAWS) + unfolded_cost * LANE_COUNT
    return fits_in_cache and total_cost < 0.9 * unfolded_cost * draw_count


@compile_kernel
def fold_network(
    out: np.ndarray,
    input_proj: np.ndarray,
    up_proj: np.ndarray,
    down_proj: np.ndarray,
    output_proj: np.ndarray,
    modulation: np.ndarray,
) -> None:
    """Write the folded matrix for one `modulation` vector [K] to `out` [block · H + P, feature]."""
    block_count, hidden_size, width = up_proj.shape
    parameter_count = len(output_proj)
    contributions = allocate_tile(width)
    projections = allocate_tile(max(hidden_size, parameter_count))
    for feature_start in range(0, out.shape[1], LANE_COUNT):
        # Each lane holds one feature's contribution to h, which is projected as if it were a draw.
        active_lane_count = min(LANE_COUNT, out.shape[1] - feature_start)
        for i in range(active_lane_count):
            feature_index = feature_start + i
            block_index, unit_index = divmod(feature_index - 1 - parameter_count, hidden_size)
            if block_index >= 0:
                offset = get_block_offset(block_index, width, hidden_size)
                residual_scale = modulation[offset + 2 * hidden_size :]
                for j in range(width):
                    contributions[j, i] = down_proj[block_index, j, unit_index] * residual_scale[j]
            else:
                for j in range(width):
                    contributions[j, i] = (
                        input_proj[j, feature_index - 1] * modulation[j]
                        if feature_index
                        else modulation[width + j]
                    )
        first_block_index = max((feature_start - 1 - parameter_count) // hidden_size + 1, 0)
        for block_index in range(first_block_index, block_count + 1):
            is_output_layer = block_index == block_count
            scale = modulation[get_block_offset(block_index, width, hidden_size) :]
            if is_output_layer:
                apply_dense_layer(
                    projections, output_proj, contributions, None, None, None, None, None
                )
            else:
                apply_dense_layer(
                    projections, up_proj[block_index], contributions, scale, None, None, None, None
                )
            shift = scale if is_output_layer else scale[hidden_size:]
            for j in range(parameter_count if is_output_layer else hidden_size):
                row = out[block_index * hidden_size + j, feature_start:]
                for i in range(active_lane_count):
                    row[i] = projections[j, i]
                if feature_start == 0:
                    row[0] += shift[j]


@compile_inline
def compute_folded_velocity(
    v: np.ndarray, features: np.ndarray, folded_matrix: np.ndarray, hidden_size: int
) -> None:
    """Write the velocity to `v` [P, lane], given a `folded_matrix` from `fold_network`.

    `features` [feature, lane] must start with the constant 1 and x; its other rows are overwritten.
    """
    hidden_unit_count = len(folded_matrix) - len(v)
    for row_start in range(0, hidden_unit_count, hidden_size):
        input_count = 1 + len(v) + row_start
        weight = folded_matrix[row_start : row_start + hidden_size]
        apply_dense_layer(
            features[input_count:], weight, features[:input_count], None, None, 0.0, None, None
        )
    apply_dense_layer(v, folded_matrix[hidden_unit_count:], features, None, None, None, None, None)
