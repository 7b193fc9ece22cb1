import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import fmcore
from fmcore import OptionError


@given(st.integers(0, 2**32), st.integers(1, 700))
def test_draws_are_independent_of_row_order_batch_and_count(seir, data_directory, seed, draw_count):
    table, rng = pd.read_csv(data_directory / "seir.csv"), np.random.default_rng(seed)
    subset = table[table["dataset"].isin(rng.choice(16, 5))].sample(frac=1, random_state=rng)
    draws = seir.sample(subset, draw_count, seed=seed)
    assert draws.datasets == subset["dataset"].unique().tolist()
    expected = seir.sample(table, 700, seed=seed).values[draws.datasets]
    errors = abs(draws.values - expected[:, :draw_count]) / expected.std(1, keepdims=True)
    assert errors.max() < 1e-3


def test_different_seeds_and_ids_give_uncorrelated_draws(seir):
    table = {"dataset": [1, 2], "t": 2.0, "I": 5, "R": 3}
    draws_by_id = seir.sample(table, 5000, seed=0).values[..., 0]
    draws_by_seed = [
        seir.sample(table, 5000, seed=seed).values[0, :, 0] for seed in (1, None, None)
    ]
    assert abs(np.corrcoef([*draws_by_id, *draws_by_seed]) - np.eye(5)).max() < 0.06


@pytest.fixture(scope="module")
def truths_and_draws(seir):
    """The true parameters of 10,000 simulated datasets, and one posterior draw for each."""
    truths, table = fmcore.problems.seir().simulate(10_000, seed=0)
    return truths, seir.sample(table, 1, seed=0).values[:, 0]


def test_draws_across_simulated_datasets_have_prior_mean(truths_and_draws):
    _, draws = truths_and_draws
    np.testing.assert_allclose(draws.mean(0), 0.5, atol=0.015)


def test_draws_across_simulated_datasets_correlate_with_truths(truths_and_draws):
    truths, draws = truths_and_draws
    assert np.corrcoef(draws[:, 1], truths[:, 1])[0, 1] > 0.7


class TestTenMillionDraws:
    @pytest.fixture(scope="class")
    @staticmethod
    def draws(seir):
        return seir.sample({"t": 2, "I": 5, "R": 3}, 10**7, seed=0, quality="fast").values[0]

    def test_draws_stay_inside_prior_support(self, draws):
        assert draws.min() > 0
        assert draws.max() < 1

    def test_first_and_last_draws_have_same_mean(self, draws):
        np.testing.assert_allclose(draws[: 10**5].mean(0), draws[-(10**5) :].mean(0), atol=0.005)


def test_unpickled_posterior_gives_same_draws(seir, seir_observations):
    actual = pickle.loads(pickle.dumps(seir)).sample(seir_observations, 3000, seed=0)
    expected = seir.sample(seir_observations, 3000, seed=0)
    np.testing.assert_array_equal(actual.values, expected.values)


def test_concurrent_calls_give_same_draws(seir, seir_observations):
    expected = seir.sample(seir_observations, 3000, seed=0).values
    posterior = fmcore.Posterior(seir.model)  # the threads also race to build its backend
    with ThreadPoolExecutor(4) as pool:
        for draws in pool.map(
            lambda _: posterior.sample(seir_observations, 3000, seed=0), range(8)
        ):
            np.testing.assert_array_equal(draws.values, expected)


def test_on_device_returns_tensor(seir, seir_observations):
    actual = seir.sample(seir_observations, 5, seed=0, backend="torch", on_device=True).values
    expected = seir.sample(seir_observations, 5, seed=0, backend="torch").values
    assert isinstance(actual, torch.Tensor)
    np.testing.assert_array_equal(torch.from_dlpack(actual).cpu(), expected)


def test_skip_bad_omits_invalid_dataset(seir, seir_observations):
    expected = seir.sample(seir_observations, 100, seed=0).values[1:]
    seir_observations["t"][1] = 9
    draws = seir.sample(seir_observations, 100, seed=0, skip_bad=True)
    assert draws.datasets == ["b"]
    assert "t = 9" in draws.skipped["a"]
    np.testing.assert_allclose(draws.values, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0}, "n must be"),
        ({"n": 2.5}, "not 2.5"),
        ({"n": 10**12}, "do not fit in memory"),
        ({"seed": -1}, "seed must be"),
        ({"steps": 0}, "steps must be"),
        ({"solver": "rk4"}, "'rk4'"),
        ({"quality": "best"}, "'best'"),
        ({"quality": "fast", "steps": 2}, "omit quality='fast'"),
        ({"noise": np.zeros((1, 3, 6))}, r"shape \[2, draws, 6\]"),
        ({"noise": np.zeros((2, 3, 6)), "n": 4}, r"shape \[2, 4, 6\]"),
        ({"noise": np.full((2, 3, 6), np.nan)}, "magnitude is nan"),
        ({"noise": np.zeros((2, 3, 6)), "seed": 0}, "mutually exclusive; got seed=0"),
        ({"device": "gpu"}, "device must be"),
        ({"device": "cuda", "backend": "cpu"}, "cannot run on device 'cuda'"),
    ],
)
def test_invalid_option_is_rejected(seir, seir_observations, options, message):
    with pytest.raises(OptionError, match=message):
        seir.sample(seir_observations, **options)


def test_cpu_and_onnx_sampling_never_import_torch(data_directory):
    script = (
        "import fmcore, sys\n"
        "for backend in 'cpu', 'onnx':\n"
        "    fmcore.load('seir').sample(sys.argv[1], 5, backend=backend).summary()\n"
        "print('torch' in sys.modules)"
    )
    command = [sys.executable, "-c", script, data_directory / "seir.csv"]
    assert subprocess.check_output(command, text=True).strip() == "False"
