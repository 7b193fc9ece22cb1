"""Apply the solver's map and compute the log absolute determinant of its Jacobian.

The determinant is that of the discrete steps, not of the ODE that they approximate, so a density
computed from it is exact for any step count. Each of the P tangents passes through the same layers
as the state, so an evaluation costs P + 1 times as much as in `solve_ode`. If a dataset has too few
points to fill a tile, the tangents are packed into the unused lanes. `layout` defines the symbols.
"""

import numpy as np

from ..layout import Conditioning, SolverParameters
from .jit import compile_inline, compile_kernel
from .layers import allocate_tile, allocate_tiles
from .modulation import add_time_embedding, get_block_offset
from .simd import LANE_COUNT, apply_dense_layer
from .solve import advance_state, compute_velocity


@compile_kernel
def transport_points(
    parameters: SolverParameters[np.ndarray],
    conditioning: Conditioning[np.ndarray],
    states: np.ndarray,
    log_abs_det_jacobian: np.ndarray,
) -> None:
    """Integrate `states` [dataset, point, P] in place, and fill `log_abs_det_jacobian`.

    `log_abs_det_jacobian` is [dataset, point]. The map consists of the solver's steps only: it
    excludes `mean`, `scale_factor` and `marginal_table`.
    """
    dataset_count, point_count, parameter_count = states.shape
    up_proj, down_proj = parameters.up_proj, parameters.down_proj
    block_count, hidden_size, width = up_proj.shape
    x, v = allocate_tile(parameter_count), allocate_tile(parameter_count)
    stage_state = allocate_tile(parameter_count)
    h, hidden_tangent = allocate_tile(width), allocate_tile(hidden_size)
    activations = allocate_tiles(block_count, hidden_size)
    jacobians = allocate_tiles(parameter_count, parameter_count)
    lanes_per_point = _choose_lanes_per_point(point_count, parameter_count)
    points_per_tile = LANE_COUNT // lanes_per_point
    # The tangents are derivatives of `stage_state` with respect to the state at the step's start.
    identity = allocate_tiles(parameter_count // lanes_per_point, parameter_count)
    tangents = allocate_tiles(parameter_count // lanes_per_point, parameter_count)
    for j in range(len(identity)):
        for i in range(LANE_COUNT):
            identity[j, j + i % lanes_per_point, i] = tangents[j, j + i % lanes_per_point, i] = 1
    modulation = np.empty_like(parameters.time_embedding)
    for dataset_index in range(dataset_count):
        add_time_embedding(
            modulation, conditioning.modulation[dataset_index], parameters.time_embedding
        )
        input_proj = conditioning.input_proj[dataset_index]
        output_proj = conditioning.output_proj[dataset_index]
        for tile_start in range(0, point_count, points_per_tile):
            tile_point_count = min(points_per_tile, point_count - tile_start)
            for i in range(LANE_COUNT):
                point_index = tile_start + min(i // lanes_per_point, tile_point_count - 1)
                for j in range(parameter_count):
                    x[j, i] = stage_state[j, i] = states[dataset_index, point_index, j]
            log_determinants = np.zeros(LANE_COUNT)
            active_lane_count = tile_point_count * lanes_per_point
            for k in range(len(modulation)):
                stage_modulation, step_size = modulation[k], parameters.step_size[k]
                compute_velocity(
                    v,
                    stage_state,
                    input_proj,
                    up_proj,
                    down_proj,
                    output_proj,
                    stage_modulation,
                    h,
                    activations,
                    active_lane_count,
                )
                advance_state(x, stage_state, v, step_size, parameters.commit_mask[k])
                for j in range(len(tangents)):
                    _compute_velocity_jvp(
                        v,
                        tangents[j],
                        input_proj,
                        up_proj,
                        down_proj,
                        output_proj,
                        stage_modulation,
                        h,
                        hidden_tangent,
                        activations,
                        active_lane_count,
                    )
                    advance_state(identity[j], tangents[j], v, step_size, 0.0)
                if parameters.commit_mask[k]:
                    _gather_jacobians(jacobians, tangents, identity)
                    _add_log_determinants(log_determinants, jacobians)
            for i in range(tile_point_count):
                log_abs_det_jacobian[dataset_index, tile_start + i] = log_determinants[i]
                for j in range(parameter_count):
                    states[dataset_index, tile_start + i, j] = x[j, i * lanes_per_point]


@compile_inline
def _choose_lanes_per_point(point_count: int, parameter_count: int) -> int:
    """Return `parameter_count` if one lane per tangent takes fewer network passes, otherwise 1."""
    if parameter_count > LANE_COUNT:
        return 1
    packed_pass_count = 2 * -(-point_count // (LANE_COUNT // parameter_count))
    unpacked_pass_count = (parameter_count + 1) * -(-point_count // LANE_COUNT)
    return parameter_count if packed_pass_count < unpacked_pass_count else 1


@compile_inline
def _compute_velocity_jvp(
    out: np.ndarray,
    tangent: np.ndarray,
    input_proj: np.ndarray,
    up_proj: np.ndarray,
    down_proj: np.ndarray,
    output_proj: np.ndarray,
    modulation: np.ndarray,
    h: np.ndarray,
    hidden_tangent: np.ndarray,
    activations: np.ndarray,
    active_lane_count: int,
) -> None:
    """Write the product of the velocity's Jacobian and `tangent` [P, lane] to `out` [P, lane].

    `activations` [block, H, lane] comes from `compute_velocity` with the same `modulation` [K].
    `h` [W, lane] and `hidden_tangent` [H, lane] are scratch buffers.
    """
    block_count, hidden_size, width = up_proj.shape
    apply_dense_layer(h, input_proj, tangent, modulation, None, None, None, active_lane_count)
    for i in range(block_count):
        scale = modulation[get_block_offset(i, width, hidden_size) :]
        apply_dense_layer(
            hidden_tangent, up_proj[i], h, scale, None, None, activations[i], active_lane_count
        )
        scale = scale[2 * hidden_size :]
        apply_dense_layer(h, down_proj[i], hidden_tangent, scale, h, None, None, active_lane_count)
    apply_dense_layer(out, output_proj, h, None, None, None, None, active_lane_count)


@compile_inline
def _gather_jacobians(jacobians: np.ndarray, tangents: np.ndarray, identity: np.ndarray) -> None:
    """Copy each point's Jacobian to one lane of `jacobians` [P, P, lane], and reset `tangents`.

    `tangents` and `identity`, its initial value, are [P / lanes_per_point, P, lane].
    """
    parameter_count = len(jacobians)
    lanes_per_point = parameter_count // len(tangents)
    for k in range(parameter_count):
        for j in range(parameter_count):
            tangent_row = tangents[k // lanes_per_point, j, k % lanes_per_point :]
            for i in range(LANE_COUNT // lanes_per_point):
                jacobians[k, j, i] = tangent_row[i * lanes_per_point]
    tangents, identity = tangents.reshape(-1), identity.reshape(-1)
    for i in range(len(tangents)):
        tangents[i] = identity[i]


@compile_inline
def _add_log_determinants(out: np.ndarray, jacobians: np.ndarray) -> None:
    """Add log |det| of `jacobians` [P, P, lane] to `out` [lane], by in-place Gaussian elimination.

    A step's Jacobian is close to the identity, so no pivoting is needed.
    """
    parameter_count, determinants = len(jacobians), np.ones(LANE_COUNT)
    for k in range(parameter_count):
        for row in range(k + 1, parameter_count):
            for i in range(LANE_COUNT):
                jacobians[row, k, i] /= jacobians[k, k, i]
            for column in range(k + 1, parameter_count):
                for i in range(LANE_COUNT):
                    jacobians[row, column, i] -= jacobians[row, k, i] * jacobians[k, column, i]
        determinants *= jacobians[k, k]
    out += np.log(np.abs(determinants))
