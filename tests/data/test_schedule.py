import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import fmcore
from fmcore import DataError
from fmcore.data.schedule import match_schedule
from fmcore.exporting.standalone import validate_padded_observations
from fmcore.io.observations import read_observations
from tests.support.memory import trace_peak_bytes


def build_problem(design, observation_count_range):
    return fmcore.Problem(
        parameters={"a": stats.norm()},
        design=design,
        simulate=lambda a, t: a * t,
        observed={"y": 1.0},
        readings=observation_count_range,
    )


SCHEMA = build_problem({"t": [1, 1, 2, 3], "dose": [5, 5, 5, 10]}, (1, 4)).schema
VALID_DESIGN = {"t": [2, 1, 3, 1], "dose": [5, 5, 10, 5]}
INVALID_DESIGNS = [
    ([1, 2, 2], [5, 5, 5], "row 3: t, dose = 2, 5 appears more often than in the schedule"),
    ([1, 1, 1], [5, 5, 5], "row 3: t, dose = 1, 5 appears more often"),
    ([1, 2, 3], [5, 10, 5], "row 2: t, dose = 2, 10 is not a row of the schedule"),
    ([1, 2.5], [5, 5], "row 2: t = 2.5 is not in the schedule"),
]


def is_valid_when_padded(t, dose):
    rows = torch.tensor([[*zip(t, dose, [0] * len(t), strict=True), (np.nan,) * 3]])
    return validate_padded_observations(SCHEMA, rows)[1].item()


def test_scheduled_rows_are_accepted_in_any_order():
    assert read_observations(VALID_DESIGN | {"y": 0}, SCHEMA).lengths.tolist() == [4]


@pytest.mark.parametrize(("t", "dose", "message"), INVALID_DESIGNS)
def test_unscheduled_rows_are_rejected(t, dose, message):
    with pytest.raises(DataError, match=message):
        read_observations({"t": t, "dose": dose, "y": 0}, SCHEMA)


def test_padded_validation_accepts_scheduled_rows():
    assert is_valid_when_padded(**VALID_DESIGN)


@pytest.mark.parametrize(("t", "dose"), [design[:2] for design in INVALID_DESIGNS])
def test_padded_validation_rejects_unscheduled_rows(t, dose):
    assert not is_valid_when_padded(t, dose)


def test_datasets_may_share_scheduled_rows():
    assert len(read_observations({"dataset": [0, 1], "t": 2, "dose": 5, "y": 0}, SCHEMA)) == 2


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 3), st.sampled_from([np, torch]))
def test_counts_match_brute_force(seed, schedule_length, column_count, xp):
    rng = np.random.default_rng(seed)
    schedule, values = (
        rng.integers(0, 9, (row_count, column_count)) / 4 for row_count in (schedule_length, 200)
    )
    counts = match_schedule(schedule, [xp.asarray(column) for column in values.T])[1]
    np.testing.assert_array_equal(counts, (values[:, None] == schedule).all(2).sum(1))


def test_memory_is_linear_in_schedule_length():
    problem = build_problem({"t": np.arange(20_000)}, (1, 20))
    observations, peak_bytes = trace_peak_bytes(
        lambda: read_observations(problem.simulate(2000, readings=10, seed=0)[1], problem.schema)
    )
    assert len(observations) == 2000
    assert peak_bytes < 20e6
