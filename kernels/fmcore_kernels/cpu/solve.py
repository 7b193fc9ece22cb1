"""Solve the flow's ODE in one numba kernel. `layout` defines the arrays and the symbols.

A tile of LANE_COUNT draws stays in the L1 cache from noise generation, through every layer of every
evaluation, to the marginal table lookup. Each vector lane holds one draw; weights stream from L2.
"""

import numpy as np
from numpy import float32

from ..layout import KNOT_COUNT, KNOTS_PER_UNIT, Conditioning, SolverParameters
from . import folding, philox
from .jit import compile_inline, compile_kernel
from .layers import allocate_tile, allocate_tiles
from .modulation import add_time_embedding, get_block_offset
from .simd import LANE_COUNT, apply_dense_layer


@compile_kernel
def solve_ode(
    parameters: SolverParameters[np.ndarray],
    conditioning: Conditioning[np.ndarray],
    keys: np.ndarray,
    draw_offset: int,
    noise: np.ndarray,
    draw_start: int,
    draw_stop: int,
    out: np.ndarray,
) -> None:
    """Write draws to `out[:, draw_start:draw_stop]`, where `out` is [dataset, draw, P].

    `noise` is indexed like `out`. If it is empty, `out[i, j]` instead uses draw `draw_offset + j`
    of the Philox stream with key `keys[i]`.
    """
    parameter_count = out.shape[2]
    up_proj, down_proj = parameters.up_proj, parameters.down_proj
    step_size, commit_mask = parameters.step_size, parameters.commit_mask
    block_count, hidden_size, width = up_proj.shape
    features = allocate_tile(1 + parameter_count + block_count * hidden_size)
    for i in range(LANE_COUNT):
        features[0, i] = 1
    x, v = allocate_tile(parameter_count), allocate_tile(parameter_count)
    stage_state = features[1 : 1 + parameter_count]
    folded_evaluation_count = len(step_size) * folding.should_fold(
        parameters, draw_stop - draw_start
    )
    folded_matrices = np.empty((folded_evaluation_count, len(features) - 1, len(features)), float32)
    h, activations = allocate_tile(width), allocate_tiles(1, hidden_size)
    noise_buffer = philox.allocate_noise_buffer(parameter_count)
    modulation = np.empty_like(parameters.time_embedding)
    for dataset_index in range(len(out)):
        add_time_embedding(
            modulation, conditioning.modulation[dataset_index], parameters.time_embedding
        )
        input_proj = conditioning.input_proj[dataset_index]
        output_proj = conditioning.output_proj[dataset_index]
        scale_factor = conditioning.scale_factor[dataset_index]
        mean = conditioning.mean[dataset_index]
        for k in range(folded_evaluation_count):
            folding.fold_network(
                folded_matrices[k], input_proj, up_proj, down_proj, output_proj, modulation[k]
            )
        for tile_start in range(draw_start, draw_stop, LANE_COUNT):
            active_lane_count = min(LANE_COUNT, draw_stop - tile_start)
            buffer_offset = (tile_start - draw_start) % philox.BATCH_SIZE
            if noise.size:
                # A slice assignment would add seconds to the compilation time.
                for i in range(active_lane_count):
                    for j in range(parameter_count):
                        noise_buffer[j, buffer_offset + i] = noise[dataset_index, tile_start + i, j]
            elif buffer_offset == 0:
                philox.fill_noise_buffer(
                    noise_buffer,
                    parameter_count,
                    keys[dataset_index],
                    draw_offset + tile_start,
                    min(philox.BATCH_SIZE, draw_stop - tile_start),
                )
            for j in range(parameter_count):
                noise_row = noise_buffer[j, buffer_offset:]
                for i in range(LANE_COUNT):
                    x[j, i] = stage_state[j, i] = noise_row[i]
            for k in range(len(modulation)):
                if folded_evaluation_count:
                    folding.compute_folded_velocity(v, features, folded_matrices[k], hidden_size)
                else:
                    compute_velocity(
                        v,
                        stage_state,
                        input_proj,
                        up_proj,
                        down_proj,
                        output_proj,
                        modulation[k],
                        h,
                        activations,
                        active_lane_count,
                    )
                advance_state(x, stage_state, v, step_size[k], commit_mask[k])
            z = v  # reuse the buffer
            apply_dense_layer(z, scale_factor, x, None, mean, None, None, None)
            draws = out[dataset_index, tile_start : tile_start + active_lane_count]
            _interpolate_marginals(draws, z, parameters.marginal_table)


@compile_inline
def compute_velocity(
    v: np.ndarray,
    x: np.ndarray,
    input_proj: np.ndarray,
    up_proj: np.ndarray,
    down_proj: np.ndarray,
    output_proj: np.ndarray,
    modulation: np.ndarray,
    h: np.ndarray,
    activations: np.ndarray,
    active_lane_count: int,
) -> None:
    """Write the velocity at `x` [P, lane] to `v` [P, lane], given one `modulation` vector [K].

    `h` [W, lane] is a scratch buffer. `activations` receives the hidden units: it is
    [block, H, lane] to retain every block's for the Jacobian, and otherwise [1, H, lane].
    """
    block_count, hidden_size, width = up_proj.shape
    input_shift = modulation[width:]
    apply_dense_layer(h, input_proj, x, modulation, input_shift, None, None, active_lane_count)
    for i in range(block_count):
        offset = get_block_offset(i, width, hidden_size)
        scale, shift = modulation[offset:], modulation[offset + hidden_size :]
        hidden_units = activations[i % len(activations)]
        apply_dense_layer(hidden_units, up_proj[i], h, scale, shift, 0.0, None, active_lane_count)
        scale = modulation[offset + 2 * hidden_size :]
        apply_dense_layer(h, down_proj[i], hidden_units, scale, h, None, None, active_lane_count)
    output_shift = modulation[get_block_offset(block_count, width, hidden_size) :]
    apply_dense_layer(v, output_proj, h, None, output_shift, None, None, active_lane_count)


@compile_inline
def advance_state(
    x: np.ndarray, stage_state: np.ndarray, v: np.ndarray, step_size: float, should_commit: float
) -> None:
    """Set `stage_state` = x + step_size · v, and copy it to `x` if `should_commit` is nonzero.

    The arrays are [P, lane].
    """
    x, stage_state, v = x.reshape(-1), stage_state.reshape(-1), v.reshape(-1)
    for i in range(len(x)):
        stage_state[i] = next_state = x[i] + step_size * v[i]
        x[i] = next_state if should_commit else x[i]


@compile_inline
def _interpolate_marginals(out: np.ndarray, z: np.ndarray, marginal_table: np.ndarray) -> None:
    """Interpolate `marginal_table` [P, KNOT_COUNT] at `z` [P, lane] into `out` [draw, P]."""
    center_index = KNOT_COUNT // 2
    for j in range(len(marginal_table)):
        for i in range(len(out)):
            position = z[j, i] * float32(KNOTS_PER_UNIT)
            position = min(max(position, float32(-center_index)), float32(center_index))
            lower_position = min(np.floor(position), float32(center_index - 1))
            # The index is unsigned, so that it stays in bounds even if `z` is NaN.
            knot_index = np.uint32(np.int32(lower_position) + center_index)
            lower_index = min(knot_index, np.uint32(KNOT_COUNT - 2))
            lower_value = marginal_table[j, lower_index]
            slope = marginal_table[j, lower_index + 1] - lower_value
            out[i, j] = lower_value + (position - lower_position) * slope
