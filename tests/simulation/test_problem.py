import numpy as np
import pytest
from scipy import stats

import fmcore
from fmcore import ProblemError
from tests.support.linear_problems import build_positive_problem


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"parameters": {"a": 3, "b": stats.norm()}}, "'a' needs a distribution"),
        ({"parameters": {"a": stats.norm(0, -1), "b": stats.norm()}}, "distribution of 'a'"),
        ({"parameters": {"a": stats.poisson(3), "b": stats.norm()}}, "'a' is discrete"),
        ({"parameters": {"a": stats.Binomial(n=4, p=0.3), "b": stats.norm()}}, "'a' is discrete"),
        ({"parameters": {("a", "b"): stats.norm()}}, "2 names"),
        ({"parameters": {"a": stats.norm(1e9, 1e-3), "b": stats.norm()}}, "a varies too little"),
        ({"parameters": {"m": stats.dirichlet([1, 2, 3])}}, "linearly dependent"),
        ({"simulate": lambda a, slope, t: a}, "takes 'slope'"),
        ({"simulate": lambda a, t: (a * t).T}, r"returned the shape \[5, 3\]"),
        ({"simulate": lambda a, t: (a * t, t)}, "returned 2 outputs"),
        ({"simulate": lambda a, t: None}, "real numbers"),
        ({"simulate": lambda a, t: [float(a) * time for time in t]}, "vectorized=False"),
        ({"simulate": lambda a, t: a * t / (a * t).max()}, "depends on the other runs"),
        ({"simulate": lambda a, t: np.log(a - 2.8) * t}, r"simulations gave NaN.*'a': "),
        ({"simulate": lambda a, t: -a * t, "observed": {"y": fmcore.Poisson()}}, "model's domain"),
        ({"observed": {"y": -1.0}}, "positive number"),
        ({"observed": {"y": "sigma"}}, "'sigma', which is none of"),
        ({"observed": {"t": 1.0}}, "'t' is used twice"),
        ({"observed": {"dataset": 1.0}}, "'dataset' is reserved"),
        ({"design": "t"}, "design must map each name"),
        ({"design": {"t": [1, 2]}}, "lists only 2"),
        ({"missing": ["z"]}, "`missing` has"),
        ({"readings": (3, 2)}, "readings must be"),
        ({"readings": (1, 10**6)}, "readings must be"),
        ({"bounds": {"a": (2, None)}}, "outside its bounds"),
    ],
)
def test_invalid_problem_raises_before_training(monkeypatch, overrides, message):
    monkeypatch.setattr(
        "fmcore.training.pipeline.train_flow", lambda *_: pytest.fail("training started")
    )
    with pytest.raises(ProblemError, match=message):
        fmcore.train(build_positive_problem(**overrides), minutes=60, seed=0, progress=False)
