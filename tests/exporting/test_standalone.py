import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest

import fmcore
from fmcore.io.observations import read_observations
from tests.support.assertions import assert_no_local_paths

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples"
NOISE = np.random.default_rng(0).standard_normal((6, 50, 16), np.float32)


def export_part(posterior, output_directory, part="sampler", **options):
    """Export `part`, assert that the file holds no local path, and return the file's path."""
    posterior.export_onnx(path := output_directory / f"{part}.onnx", part=part, **options)
    assert_no_local_paths(path)
    return path


def create_session(path):
    return ort.InferenceSession(path, providers=["CPUExecutionProvider"])


def run_sampler(session, observations, noise):
    return session.run(["draws"], {"readings": observations, "noise": noise})[0]


def list_node_inputs(graph):
    """Return the input names of the nodes in `graph` and in its subgraphs."""
    names = []
    for node in graph.node:
        names += node.input
        for attribute in node.attribute:
            names += list_node_inputs(attribute.g)
    return names


@pytest.fixture(scope="module")
def sampler_path(darcy, tmp_path_factory):
    return export_part(darcy, tmp_path_factory.mktemp("export"))


@pytest.fixture(scope="module")
def session(sampler_path):
    return create_session(sampler_path)


@pytest.fixture
def observations(darcy, data_directory):
    """Six datasets of 2 to 16 observations, padded with NaN. The columns are e1, e2, x, y, u."""
    batch = read_observations(data_directory / "darcy.csv", darcy.model.schema)
    return np.float32(batch.pad_datasets(np.arange(6)))


@pytest.fixture(scope="module")
def expected_draws(darcy, data_directory):
    return darcy.sample(data_directory / "darcy.csv", noise=NOISE, backend="torch").values


def test_metadata_lists_columns_and_parameters(darcy, session):
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["columns"]) == ["e1", "e2", "x", "y", "u"]
    assert tuple(json.loads(metadata["parameters"])) == darcy.names


def test_sampler_matches_library(session, observations, expected_draws):
    np.testing.assert_allclose(run_sampler(session, observations, NOISE), expected_draws, atol=2e-3)


def test_sampler_accepts_single_dataset_and_draw(session, observations, expected_draws):
    actual = run_sampler(session, observations[:1, :2], NOISE[:1, :1])
    np.testing.assert_allclose(actual, expected_draws[:1, :1], atol=2e-3)


# Each is an index into the observations, and a function that returns the invalid value for it.
INVALID_EDITS = {
    "no observations": ((0,), lambda dataset: np.nan),
    "covariate out of range": ((1, 0, 2), lambda dataset: 1.5),
    "varying context": ((2, 1, 0), lambda dataset: dataset[1, 0] / 2),
    "missing required value": ((3, 0, 4), lambda dataset: np.nan),
    "too many observations": ((5, 16), lambda dataset: dataset[0]),
}


@pytest.mark.parametrize(("index", "get_value"), INVALID_EDITS.values(), ids=INVALID_EDITS)
def test_sampler_returns_nan_only_for_invalid_dataset(
    session, observations, expected_draws, index, get_value
):
    observations = np.pad(observations, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
    dataset_index = index[0]
    observations[index] = get_value(observations[dataset_index])
    expected = expected_draws.copy()
    expected[dataset_index] = np.nan
    actual = run_sampler(session, observations, NOISE)
    np.testing.assert_allclose(actual, expected, atol=2e-3, equal_nan=True)


def test_sampler_returns_nan_for_ood_dataset(session, observations):
    swapped_observations = observations[5:, :, [0, 1, 3, 2, 4]]  # each value is still in range
    assert np.isnan(run_sampler(session, swapped_observations, NOISE[5:])).all()


def test_sampler_has_no_unused_initializer(sampler_path):
    graph = onnx.load(sampler_path).graph
    initializer_names = {initializer.name for initializer in graph.initializer}
    assert initializer_names
    assert not initializer_names - set(list_node_inputs(graph))


def test_sampler_loads_without_initializer_warning(sampler_path, capfd):
    create_session(sampler_path)
    assert "Removing initializer" not in capfd.readouterr().err


@pytest.mark.skipif(
    not (EXAMPLES_DIRECTORY / "node" / "node_modules").exists(),
    reason="run npm install in examples/node",
)
def test_node_example_matches_library(sampler_path, observations, expected_draws):
    observations[1, 0, 2] = 1.5  # out of range
    rows = np.where(np.isnan(observations), None, observations).tolist()
    stdin = json.dumps({"readings": rows, "noise": NOISE.tolist()})
    command = ["node", EXAMPLES_DIRECTORY / "node" / "sample.js", sampler_path]
    stdout = subprocess.check_output(command, input=stdin, text=True)
    draws = np.array(json.loads(stdout), float).reshape(expected_draws.shape)
    assert np.isnan(draws[1]).all()
    np.testing.assert_allclose(np.delete(draws, 1, 0), np.delete(expected_draws, 1, 0), atol=2e-3)


def test_python_example_matches_library(seir, tmp_path):
    path = export_part(seir, tmp_path, quality="fast")
    command = [sys.executable, EXAMPLES_DIRECTORY / "onnx_sampler.py", path]
    means = json.loads(subprocess.check_output(command))
    table = {"dataset": [0, 0, 1], "t": [1.5, 2.5, 2], "I": [5, 14, 30], "R": [2, None, 25]}
    expected = seir.sample(table, 5000, seed=0).summary()["mean"].T
    np.testing.assert_allclose(list(means.values()), expected, atol=0.05)


def test_encoder_and_velocity_compose_to_sampler(seir, tmp_path):
    encoder = create_session(export_part(seir, tmp_path, "encoder", steps=1))
    velocity = create_session(export_part(seir, tmp_path, "velocity", steps=1))
    observations = np.float32([[[1.5, 5, np.nan], [2.5, 14, 11]]])
    outputs = encoder.run(None, {"readings": observations})
    modulation, input_proj, output_proj, mean, scale_factor, marginal_table = outputs
    noise = np.random.default_rng(0).standard_normal((1, 20, 6), np.float32)

    def compute_velocity(state, t):
        inputs = {"modulation": modulation, "entry": input_proj, "exit": output_proj}
        return velocity.run(None, inputs | {"state": state, "t": np.float32([t])})[0]

    x = noise + compute_velocity(noise + compute_velocity(noise, 0) / 2, 0.5)
    z, z_grid = (mean + x @ scale_factor[0].T)[0], np.linspace(-8, 8, 1025)
    actual = [np.interp(z[:, index], z_grid, knots) for index, knots in enumerate(marginal_table)]
    table = dict(zip("tIR", observations[0].T, strict=True))
    expected = seir.sample(table, noise=noise, steps=1, backend="cpu").values[0]
    np.testing.assert_allclose(np.transpose(actual), expected, atol=1e-4)


def test_encoder_returns_nan_for_unscheduled_rows(seir, tmp_path):
    times = (1.0, 1.5, 2.0, 2.5, 3.0)
    time_column, *output_columns = seir.model.schema.columns
    columns = (replace(time_column, levels=times), *output_columns)
    schema = replace(seir.model.schema, columns=columns, schedule=tuple(zip(times)))
    posterior = fmcore.Posterior(replace(seir.model, schema=schema))
    encoder = create_session(export_part(posterior, tmp_path, "encoder"))
    observations = np.float32([[[1.5, 5, 2], [t, 7, 4]] for t in (2, 3, 1.5, 2.2)])
    mean = encoder.run(["mean"], {"readings": observations})[0]
    assert np.isnan(mean[:, 0]).tolist() == [False, False, True, True]
