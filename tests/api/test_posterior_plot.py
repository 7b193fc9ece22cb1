import numpy as np
import pytest

from fmcore import OptionError

TIMES, INFECTIOUS_COUNTS = [1.0, 2.0, 3.0], [1.5, 30.5, 28.0]


@pytest.fixture(scope="module")
def predictive_lines(seir):
    """The median curve and the observation markers of `I`, for the second of two datasets."""
    table = {
        "dataset": ["a", "b", "b", "b"],
        "t": [1.25, *TIMES],
        "I": [2.5, *INFECTIOUS_COUNTS],
        "R": [0.5, -0.25, 27.0, 55.5],
    }
    return seir.plot(table, "predicted", dataset="b", seed=0).axes[0].lines


def test_predictive_plot_marks_observations_of_selected_dataset(predictive_lines):
    _, markers = predictive_lines
    np.testing.assert_array_equal(markers.get_ydata(), INFECTIOUS_COUNTS)


def test_predictive_median_is_close_to_observations(predictive_lines):
    median, _ = predictive_lines
    np.testing.assert_allclose(np.interp(TIMES, *median.get_data()), INFECTIOUS_COUNTS, atol=5)


def test_trajectories_end_at_draws(seir, seir_observations):
    lines = seir.plot(seir_observations, "paths", parameters=["alpha"], seed=0).axes[0].lines
    expected = seir.sample(seir_observations, 150, seed=0, steps=16)["alpha"][0]
    np.testing.assert_allclose([line.get_ydata()[-1] for line in lines], expected, atol=1e-4)


def test_darcy_plot_shows_pressure_and_permeability(darcy, data_directory):
    figure = darcy.plot(data_directory / "darcy.csv", n=300, parameters=["m0"])
    titles = {axes.get_title() for axes in figure.axes}
    assert {"u: mean", "log permeability: mean", "log permeability: sd"} <= titles


def test_unavailable_kind_error_lists_available_kinds(seir, seir_observations):
    with pytest.raises(OptionError, match="corner, paths, predicted"):
        seir.plot(seir_observations, "hidden")


def test_id_is_not_parsed_as_mathtext(seir, seir_observations):
    seir_observations["dataset"] = ["<b>$\\bad$"] * 2 + ["b"] * 3
    figure = seir.plot(seir_observations, "corner", parameters=["alpha"], n=100)
    assert "\\bad" in figure.get_suptitle()
    figure.draw_without_rendering()  # raises on invalid mathtext


def test_truth_of_wrong_length_is_rejected(seir, seir_observations):
    with pytest.raises(OptionError, match="each of the 6 parameters; got 1"):
        seir.plot(seir_observations, parameters=["alpha"], truth=[0.5])
