import numpy as np
import pytest

from fmcore_kernels.cpu.philox import sample_normal
from tests.support.platform import requires_triton
from tests.support.synthetic import (
    build_random_network,
    compute_relative_error,
    solve_with_numba,
    solve_with_torch,
    solve_with_triton,
)

pytestmark = requires_triton
KEYS = np.uint64([3, 2**64 - 9])
DRAW_OFFSET = 2**32 - 5  # the draw index then carries into the counter's high word


@pytest.mark.parametrize("has_input_noise", [True, False])
@pytest.mark.parametrize(
    ("shape", "draw_count", "step_count"),
    [
        ((1, 32, 32, 1), 129, 1),
        ((6, 64, 128, 3), 70, 2),
        ((6, 64, 32, 3), 70, 1),
        ((16, 64, 32, 3), 70, 1),
        ((17, 16, 64, 2), 9, 1),
        ((64, 128, 128, 3), 65, 1),
    ],
)
def test_solver_matches_torch(shape, draw_count, step_count, has_input_noise):
    network = build_random_network(*shape, dataset_count=2, step_count=step_count)
    noise = sample_normal(KEYS, DRAW_OFFSET, draw_count, shape[0])
    if has_input_noise:
        actual = solve_with_triton(*network, draw_count, noise)
    else:
        actual = solve_with_triton(*network, draw_count, keys=KEYS, draw_offset=DRAW_OFFSET)
    assert compute_relative_error(actual, solve_with_torch(*network, noise)) < 3e-3


@pytest.mark.parametrize("hidden_size", [32, 64])
def test_program_with_several_tiles_matches_numba(hidden_size, monkeypatch):
    monkeypatch.setattr("fmcore_kernels.gpu.launch._TARGET_PROGRAM_COUNT", 3)
    network = build_random_network(5, 64, hidden_size, 2, dataset_count=2)
    expected = solve_with_numba(*network, 410, keys=KEYS)
    assert compute_relative_error(solve_with_triton(*network, 410, keys=KEYS), expected) < 3e-3
