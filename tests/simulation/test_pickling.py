import pickle

import numpy as np
import pytest
from scipy import stats

from fmcore import ProblemError
from tests.support.linear_problems import build_positive_problem

NORMAL = stats.Normal(mu=3, sigma=0.5)


@pytest.mark.parametrize(
    "distribution", [NORMAL, stats.exp(NORMAL), stats.Mixture([NORMAL, stats.Normal()])]
)
def test_pickling_preserves_distribution_parameters(distribution):
    original = build_positive_problem(
        parameters={"a": distribution, "b": stats.norm()}, design={"t": distribution}
    )
    restored = pickle.loads(pickle.dumps(original))
    np.testing.assert_equal(restored.simulate(5, seed=0), original.simulate(5, seed=0))


def test_pickling_preserves_closures():
    offset = 3.0
    original = build_positive_problem(simulate=lambda a, t: a * t + offset)
    restored = pickle.loads(pickle.dumps(original))
    np.testing.assert_equal(restored.simulate(5, seed=0), original.simulate(5, seed=0))


def test_lossy_pickling_raises_problem_error():
    class LossyDistribution(type(stats.norm())):
        def __reduce__(self):
            return stats.norm, ()

    parameters = {"a": LossyDistribution(stats.norm, 3), "b": stats.norm()}
    original = build_positive_problem(parameters=parameters)
    with pytest.raises(ProblemError, match="pickling changed the quantiles of 'a'"):
        pickle.loads(pickle.dumps(original))
