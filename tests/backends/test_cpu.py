import subprocess
import sys

import numba
import pytest
import torch

from fmcore.backends import cpu
from fmcore_kernels.cpu import threads
from tests.support.synthetic import compute_relative_error


@pytest.fixture(scope="module")
def sample_draws(seir):
    table = seir.problem.simulate(40, seed=0)[1]
    return lambda: seir.sample(table, 300, seed=1, backend="cpu").values


def test_numba_thread_limit_does_not_change_draws(sample_draws):
    expected, torch_thread_count = sample_draws(), torch.get_num_threads()
    numba.set_num_threads(1)
    try:
        assert threads.get_thread_count() == 1
        assert compute_relative_error(sample_draws(), expected) < 1e-3
    finally:
        numba.set_num_threads(numba.config.NUMBA_NUM_THREADS)
        # Initializing numba's OpenMP layer also resets the thread count of PyTorch.
        torch.set_num_threads(torch_thread_count)


def test_thread_count_does_not_change_draws(sample_draws, monkeypatch):
    """`get_thread_count` is patched, because numba allows at most one thread per core."""

    def sample_with_threads(thread_count):
        for module in (cpu, threads):
            monkeypatch.setattr(module, "get_thread_count", lambda: thread_count)
        return sample_draws()

    assert compute_relative_error(sample_with_threads(5), sample_with_threads(1)) < 1e-3


def test_sampling_initializes_no_numba_threading_layer():
    script = (
        "import fmcore, numba\n"
        "fmcore.load('seir').sample({'t': 2, 'I': 5, 'R': 3}, 10**5, backend='cpu')\n"
        "numba.threading_layer()"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "Threading layer is not initialized" in result.stderr
