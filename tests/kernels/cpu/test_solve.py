import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fmcore.data.marginals import Z_GRID
from fmcore.model.time_grid import build_time_grid
from fmcore_kernels.cpu.folding import should_fold
from fmcore_kernels.cpu.philox import sample_normal
from tests.support.synthetic import build_random_network, solve_with_numba, solve_with_torch

KEYS = np.uint64([3, 2**64 - 9])
WIDTHS = st.sampled_from([16, 32, 64, 128])


@given(
    parameter_count=st.integers(1, 70),
    width=WIDTHS,
    hidden_size=WIDTHS,
    block_count=st.integers(1, 3),
    draw_count=st.integers(1, 450),
    solver=st.sampled_from(["midpoint", "euler"]),
)
def test_solver_matches_torch_on_any_shape(
    parameter_count, width, hidden_size, block_count, draw_count, solver
):
    network = build_random_network(
        parameter_count,
        width,
        hidden_size,
        block_count,
        dataset_count=2,
        step_count=2,
        solver=solver,
    )
    noise = sample_normal(KEYS, 2**33, draw_count, parameter_count)
    expected = solve_with_torch(*network, noise)
    for noise_source in ({"noise": noise}, {"keys": KEYS, "draw_offset": 2**33}):
        actual = solve_with_numba(*network, draw_count, **noise_source)
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_partial_tile_matches_torch_at_any_lane_count():
    network = build_random_network(11, 16, 32, 2, dataset_count=2)
    expected = solve_with_torch(*network, sample_normal(KEYS, 0, 50, 11))
    for draw_count in range(1, 51):
        actual = solve_with_numba(*network, draw_count, keys=KEYS)
        np.testing.assert_allclose(actual, expected[:, :draw_count], atol=1e-4)


@given(st.integers(1, 26), st.sampled_from([16, 32]), st.integers(1, 3), st.integers(1, 2))
def test_folding_does_not_change_draws(parameter_count, hidden_size, block_count, step_count):
    parameters, conditioning = build_random_network(
        parameter_count, 128, hidden_size, block_count, dataset_count=2, step_count=step_count
    )
    assert should_fold(parameters, 400)
    assert not should_fold(parameters, 5)
    folded_draws = solve_with_numba(parameters, conditioning, 400, keys=KEYS)
    unfolded_draws = solve_with_numba(parameters, conditioning, 5, keys=KEYS)
    noise = sample_normal(KEYS, 0, 400, parameter_count)
    expected = solve_with_torch(parameters, conditioning, noise)
    np.testing.assert_allclose(folded_draws, expected, atol=1e-4)
    np.testing.assert_allclose(unfolded_draws, folded_draws[:, :5], atol=1e-4)


@pytest.mark.parametrize(("solver", "order"), [("midpoint", 2), ("euler", 1)])
@pytest.mark.parametrize("implementation", ["numba", "torch"])
def test_solver_has_expected_convergence_order(solver, order, implementation):
    """x' = cos(2t) x has the solution x(1) = x(0) exp(sin(2) / 2)."""
    noise, errors = np.float32([[[-1.5], [0.5], [2.0]]]), []
    for step_count in (16, 32, 64):
        parameters, conditioning = build_random_network(
            1, 16, 16, 1, step_count=step_count, solver=solver
        )
        for array in (parameters.time_embedding, *conditioning):
            array[:] = 0
        conditioning.input_proj[0, 0] = conditioning.output_proj[0, 0, 0] = 1
        conditioning.scale_factor[0] = 1
        parameters.time_embedding[:, 0] = np.cos(2 * build_time_grid(step_count, solver).time)
        parameters.marginal_table[:] = Z_GRID
        if implementation == "numba":
            draws = solve_with_numba(parameters, conditioning, 3, noise)
        else:
            draws = solve_with_torch(parameters, conditioning, noise)
        errors.append(abs(draws - noise * np.exp(np.sin(2) / 2)).max())
    np.testing.assert_allclose(-np.diff(np.log2(errors)), order, atol=0.1)
