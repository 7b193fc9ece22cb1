import time

import pytest

import fmcore
from fmcore.training import watchdog
from tests.support.linear_problems import TRAIN_OPTIONS, build_gaussian_problem


def test_hung_simulator_is_interrupted(monkeypatch):
    def simulate(a, b, t):
        time.sleep(3600 * (len(a) > 10))
        return a + b * t

    monkeypatch.setattr(watchdog, "MIN_TIMEOUT_SECONDS", 1.0)
    with pytest.raises(fmcore.BudgetError, match=r"has not returned.*minutes=0\.02 is exhausted"):
        fmcore.train(build_gaussian_problem(simulate=simulate), minutes=0.02, **TRAIN_OPTIONS)
