import numpy as np
import pytest

import fmcore
from fmcore import DataError, OptionError, ProblemError

SEARCH_OPTIONS = {"effort": 0.05, "seed": 0}


@pytest.mark.parametrize(("d", "expected"), [(0.1, 0.2), (0.85, 1.0)])
def test_next_observation_maximizes_sensitivity(d, expected):
    result = fmcore.load("nonlinear").design(1, {"e": 0.2, "d": d}, effort=0.3, seed=0)
    assert result.settings["e"][0] == pytest.approx(expected, abs=0.12)


def test_selected_times_outperform_equispaced_times(seir):
    selected_times = seir.design(4, effort=0.3, seed=0).settings["t"]
    table = {"dataset": np.repeat([0, 1], 4), "t": [*selected_times, *np.linspace(1, 3, 4)]}
    selected_gain, equispaced_gain = seir.information_gain(table, n=2000, seed=1).nats
    assert selected_gain > equispaced_gain + 0.1


@pytest.fixture(scope="module")
def candidate_result(seir):
    return seir.design(2, candidates={"t": [1.0, 1.1, 2.2, 2.9]}, **SEARCH_OPTIONS)


def test_search_selects_best_candidates(candidate_result):
    assert candidate_result.settings["t"].tolist() == [2.2, 2.9]


def test_gain_plot_has_one_point_per_candidate(candidate_result):
    assert len(candidate_result.plot().axes[0].lines[0].get_xdata()) == 4


@pytest.fixture(scope="module")
def bounded_result(seir):
    return seir.design(3, within={"t": (1.5, 2)}, parameters=["alpha"], **SEARCH_OPTIONS)


def test_search_respects_bounds(bounded_result):
    times = bounded_result.settings["t"]
    assert times.min() >= 1.5 and times.max() <= 2


def test_variance_covers_only_requested_parameters(bounded_result):
    assert bounded_result.variance.names == ("alpha",)


def test_search_preserves_context_and_fixed_covariates(darcy):
    existing_observations = {"e1": 0.9, "e2": 0.1, "x": 0.5, "y": 0.5, "u": 0.1}
    result = darcy.design(1, existing_observations, within={"y": 0.25}, **SEARCH_OPTIONS)
    assert [result.settings[name].item() for name in ("e1", "e2", "y")] == [0.9, 0.1, 0.25]


@pytest.mark.parametrize(
    ("observation_count", "options", "error_type", "message"),
    [
        (16, {"given": {"t": 2, "I": 5, "R": 2}}, OptionError, "from 1 to 15"),
        (3, {"candidates": {"t": [1, 2]}}, OptionError, "from 2 candidates"),
        (1, {"candidates": {"t": [1, "x"]}}, DataError, "row 2: t = 'x'"),
        (1, {"within": {"t": (0, 2)}}, OptionError, "t = 0 is outside"),
        (1, {"within": {"I": 2}}, OptionError, "the covariates are t"),
        (1, {"parameters": ["beta"]}, OptionError, "not among the parameters"),
    ],
)
def test_invalid_options_are_rejected(seir, observation_count, options, error_type, message):
    with pytest.raises(error_type, match=message):
        seir.design(observation_count, **options)


def test_missing_problem_raises_problem_error(seir):
    with pytest.raises(ProblemError, match="needs the simulator"):
        fmcore.Posterior(seir.model).design(1)
