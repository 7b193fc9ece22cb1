"""Integrate the SEIR equations by fourth-order Runge–Kutta, with one simulation per vector lane.

S' = −β S I      E' = β S I − α E      I' = α E − γ I      R' = γ I
β = β₁ + w(t) (β₂ − β₁)      γ = γ_r + γ_d1 + w(t) (γ_d2 − γ_d1)

The integrated state is y = (S, E, I); R is the population minus their sum.
"""

import numpy as np

from ..cpu.jit import compile_inline, compile_kernel
from ..cpu.threads import map_in_threads, split_range

_STEP_SIZE = 0.02
_MAX_TIME = 1000
_LANE_COUNT = 32
_CHUNK_SIZE = 2048  # simulations per thread pool task
_POPULATION = 100.0

type _State = tuple[float, float, float]


def solve_seir(rates: np.ndarray, times: np.ndarray, switch_offset: float) -> np.ndarray:
    """Return (S, E, I, R) at `times` as [batch, observation, 4], from (99, 1, 0, 0) at t = 0.

    `rates` [batch, 6] holds β₁, α, γ_r, γ_d1, β₂ and γ_d2, and `times` is [batch, observation].
    The switching function is w(t) = switch_offset + tanh(7 (t − 2.1)) / 2.
    """
    if not (times.min(initial=0) >= 0 and times.max(initial=0) <= _MAX_TIME):
        raise ValueError(
            f"times must lie between 0 and {_MAX_TIME}; got min={times.min()}, max={times.max()}"
        )
    if rates.shape != (len(times), 6):
        raise ValueError(f"rates must have the shape [{len(times)}, 6]; got {list(rates.shape)}")
    half_step_times = np.arange(2 * int(times.max(initial=0) / _STEP_SIZE) + 5) * (_STEP_SIZE / 2)
    w = switch_offset + np.tanh(7 * (half_step_times - 2.1)) / 2
    rates, times = np.array(rates, float, order="C"), np.array(times, float, order="C")
    out = np.empty((*times.shape, 4))
    map_in_threads(
        lambda chunk: _integrate_chunk(rates[chunk], times[chunk], w, out[chunk]),
        split_range(len(times), _CHUNK_SIZE),
    )
    return out


@compile_inline
def _compute_derivative(rates: np.ndarray, lane_index: int, w: float, y: _State) -> _State:
    """Return y' for the simulation in column `lane_index` of `rates` [6, lane]."""
    beta = rates[0, lane_index] + w * (rates[4, lane_index] - rates[0, lane_index])
    initial_gamma = rates[2, lane_index] + rates[3, lane_index]
    gamma = initial_gamma + w * (rates[5, lane_index] - rates[3, lane_index])
    infection_rate, onset_rate = beta * y[0] * y[2], rates[1, lane_index] * y[1]
    return -infection_rate, infection_rate - onset_rate, onset_rate - gamma * y[2]


@compile_inline
def _add_scaled_vector(y: _State, scale: float, vector: _State) -> _State:
    """Return y + scale · vector."""
    return y[0] + scale * vector[0], y[1] + scale * vector[1], y[2] + scale * vector[2]


@compile_kernel
def _integrate_chunk(rates: np.ndarray, times: np.ndarray, w: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` [batch, observation, 4], given `w` [2 · step + 1] at every half step.

    k1 to k4 are the Runge–Kutta stage derivatives.
    """
    step_count = len(w) // 2
    lane_rates = np.zeros((6, _LANE_COUNT))
    trajectory = np.zeros((step_count + 1, 6 * _LANE_COUNT))  # y and then y' at each step
    trajectory[0, :_LANE_COUNT], trajectory[0, _LANE_COUNT : 2 * _LANE_COUNT] = _POPULATION - 1, 1
    for tile_start in range(0, len(times), _LANE_COUNT):
        active_lane_count = min(_LANE_COUNT, len(times) - tile_start)
        lane_rates[:, :active_lane_count] = rates[tile_start : tile_start + active_lane_count].T
        for step_index in range(step_count):
            w_start, w_midpoint = w[2 * step_index], w[2 * step_index + 1]
            w_end = w[2 * step_index + 2]
            row, next_row = trajectory[step_index], trajectory[step_index + 1]
            for i in range(active_lane_count):
                y = row[i], row[_LANE_COUNT + i], row[2 * _LANE_COUNT + i]
                k1 = _compute_derivative(lane_rates, i, w_start, y)
                stage_state = _add_scaled_vector(y, _STEP_SIZE / 2, k1)
                k2 = _compute_derivative(lane_rates, i, w_midpoint, stage_state)
                stage_state = _add_scaled_vector(y, _STEP_SIZE / 2, k2)
                k3 = _compute_derivative(lane_rates, i, w_midpoint, stage_state)
                stage_state = _add_scaled_vector(y, _STEP_SIZE, k3)
                k4 = _compute_derivative(lane_rates, i, w_end, stage_state)
                weighted_sum = _add_scaled_vector(k1, 2.0, k2)
                weighted_sum = _add_scaled_vector(weighted_sum, 2.0, k3)
                weighted_sum = _add_scaled_vector(weighted_sum, 1.0, k4)
                row[3 * _LANE_COUNT + i], row[4 * _LANE_COUNT + i], row[5 * _LANE_COUNT + i] = k1
                next_state = _add_scaled_vector(y, _STEP_SIZE / 6, weighted_sum)
                next_row[i], next_row[_LANE_COUNT + i], next_row[2 * _LANE_COUNT + i] = next_state
        for i in range(active_lane_count):
            for j in range(times.shape[1]):
                _interpolate_state(trajectory, i, times[tile_start + i, j], out[tile_start + i, j])


@compile_inline
def _interpolate_state(trajectory: np.ndarray, lane_index: int, t: float, out: np.ndarray) -> None:
    """Write (S, E, I, R) at time `t` to `out` [4], from `trajectory` [step + 1, 6 · lane].

    Cubic Hermite interpolation preserves the solver's fourth order between steps.
    """
    step_index = int(t / _STEP_SIZE)
    fraction = t / _STEP_SIZE - step_index
    out[3] = _POPULATION
    for i in range(3):
        state_index = i * _LANE_COUNT + lane_index
        derivative_index = (i + 3) * _LANE_COUNT + lane_index
        increment = trajectory[step_index + 1, state_index] - trajectory[step_index, state_index]
        start_correction = _STEP_SIZE * trajectory[step_index, derivative_index] - increment
        end_correction = increment - _STEP_SIZE * trajectory[step_index + 1, derivative_index]
        correction = start_correction + fraction * (end_correction - start_correction)
        out[i] = trajectory[step_index, state_index] + fraction * (
            increment + (1 - fraction) * correction
        )
        out[3] -= out[i]
