from types import SimpleNamespace

import numpy as np
import pytest

import fmcore
from fmcore.data.simulations import SimulationDataset
from fmcore.training import budget as budget_module
from fmcore.training.ood import train_ood_detector
from fmcore.training.simulation_runner import SimulationRunner


@pytest.mark.parametrize("minutes", [2, 30, 120])
def test_slow_ood_stage_does_not_exhaust_distillation_budget(monkeypatch, minutes):
    clock = SimpleNamespace(seconds=0.0, monotonic=lambda: clock.seconds)
    monkeypatch.setattr(budget_module, "time", clock)
    problem, budget = fmcore.problems.seir(), budget_module.Budget(minutes, None, None)
    runner = SimulationRunner(problem, np.random.default_rng(0))
    batch = runner.augment_batch(runner.simulate_batch(500, 2), runner.rng)

    def iterate_slow_batches():
        while True:
            clock.seconds += minutes / 2
            yield batch

    def get_distillation_fraction():
        stage = budget.build_distillation_stage(25_000)
        return stage.end_fraction - stage.start_fraction

    clock.seconds = 60 * minutes * budget.build_flow_stage(0).end_fraction
    initial_fraction = get_distillation_fraction()
    weights = train_ood_detector(
        problem.schema,
        iterate_slow_batches(),
        budget.build_ood_stage(25_000),
        SimulationDataset.from_batch(batch),
    )
    assert np.isfinite(weights["thresholds"]).all()
    assert 0.5 < get_distillation_fraction() / initial_fraction < 0.7
