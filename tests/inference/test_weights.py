import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats

from fmcore.inference.weights import estimate_pareto_k


@pytest.mark.parametrize("shape", [0.2, 0.9])
def test_pareto_k_recovers_tail_shape(shape):
    weights = stats.genpareto(shape).rvs(1_000_000, random_state=0)
    assert estimate_pareto_k(np.log(weights)) == pytest.approx(shape, abs=0.1)


# Unless tail_length % 4 is 2 or 3, ArviZ scales its grid by a different order statistic.
@pytest.mark.parametrize(("weight_count", "tail_length"), [(210, 42), (10_150, 302)])
@pytest.mark.parametrize("shape", [-0.3, 0.2, 0.9])
def test_pareto_k_matches_arviz(shape, weight_count, tail_length):
    log_weights = np.log(stats.genpareto(shape).rvs(weight_count, random_state=0))
    _, expected = array_stats.psislw(
        -log_weights
    )  # `psislw` negates its argument, a log likelihood
    # ArviZ shrinks k towards 0.5, with a prior that has the weight of 10 observations.
    actual = (tail_length * estimate_pareto_k(log_weights) + 10 * 0.5) / (tail_length + 10)
    assert actual == pytest.approx(float(expected), abs=1e-6)
