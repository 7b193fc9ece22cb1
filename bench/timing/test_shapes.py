"""Jobs of different shapes, through each interface."""

import subprocess
import sys
from dataclasses import replace
from functools import partial
from itertools import islice
from timeit import timeit

import numba
import numpy as np
import onnxruntime as ort
import pandas as pd
import pytest
import torch
from threadpoolctl import threadpool_limits

import fmcore
from fmcore.training.batching import stream_batches
from fmcore.training.loss import sample_loss_noise
from fmcore.training.normalization import BatchNormalizer
from fmcore.training.simulation_runner import SimulationRunner
from fmcore.training.state import TrainState
from tests.support.references import DATA_DIRECTORY

from ..file_cache import get_cache_path
from ..problems import PROBLEMS
from ..workloads import build_training_step

SHAPES = [(1, 100), (1, 10**4), (1, 10**6), (1000, 1000), (10**5, 10)]


def simulate_table(name, dataset_count):
    return fmcore.problems.BUILT_IN[name]().simulate(dataset_count, seed=0)[1]


def time_sampling(record_timing, function, draw_count):
    round_count = 50 if draw_count <= 10**4 else 3 if draw_count <= 10**6 else 1
    return record_timing(function, lambda seconds: {"draws/s": draw_count / seconds}, round_count)


@pytest.mark.parametrize(
    ("name", "quality", "dataset_count", "draw_count"),
    [("seir", quality, *shape) for quality in ("standard", "fast") for shape in SHAPES]
    + [("seir", "fast", 1, 10**7), ("nonlinear", "standard", 1, 10**4)]
    + [("darcy", "standard", *shape) for shape in ((1, 10**4), (10**4, 10))],
)
def test_python(record_timing, name, quality, dataset_count, draw_count):
    sample = partial(
        fmcore.load(name).sample, simulate_table(name, dataset_count), draw_count, quality=quality
    )
    draws = time_sampling(record_timing, sample, dataset_count * draw_count)
    assert draws.values.shape[:2] == (dataset_count, draw_count)


@pytest.mark.parametrize(("name", "length"), [("enzyme", 1), ("enzyme", 200), ("deblurring", 1)])
@pytest.mark.parametrize(("dataset_count", "draw_count"), [(1, 10**4), (1000, 10)])
def test_long_sets_and_many_parameters(record_timing, name, length, dataset_count, draw_count):
    if not (path := get_cache_path(f"{name}.fm")).exists():
        pytest.skip(f"python -m bench.defaults {name} trains this model")
    table = PROBLEMS[name].simulate(dataset_count, length, 0)[1]
    sample = partial(fmcore.load(path).sample, table, draw_count, quality="standard")
    draws = time_sampling(record_timing, sample, dataset_count * draw_count)
    assert draws.values.shape[:2] == (dataset_count, draw_count)


@pytest.mark.parametrize(("dataset_count", "draw_count"), [(1, 1000), (10**4, 10)])
@pytest.mark.parametrize("quality", ["standard", "fast"])
def test_ood_detector(record_timing, quality, dataset_count, draw_count):
    """The same call with and without the detector, alternately."""
    posterior, table, timings = fmcore.load("seir"), simulate_table("seir", dataset_count), []
    posteriors = posterior, fmcore.Posterior(replace(posterior.model, ood_weights={}))
    calls = [partial(item.sample, table, draw_count, quality=quality) for item in posteriors]

    def get_metrics(_):
        with_detector, without_detector = np.transpose(timings)
        return {"fraction of the call": 1 - np.median(without_detector / with_detector)}

    record_timing(
        lambda: timings.append([timeit(call, number=1) for call in calls]),
        get_metrics,
        200 if dataset_count == 1 else 3,
    )
    atypical = {"t": [1.2, 2, 2.8], "I": [2, 11, 18], "R": [9, 2.2, 5]}
    assert [item.sample(atypical, 1).borderline.item() for item in posteriors] == [True, False]


@pytest.mark.parametrize("name", ["seir", "darcy"])
def test_training_step(record_timing, name):
    """With the default network, and including the step's simulations."""
    posterior, rng, generator = fmcore.load(name), np.random.default_rng(0), torch.Generator()
    model = posterior.model
    encoder_config = replace(model.encoder_config, width=64, layer_count=2)
    loss, run_step = build_training_step(encoder_config, model.get_velocity_config("flow"), "cpu")
    normalizer = BatchNormalizer(model.schema, model.marginal_table, torch.device("cpu"))
    batches, initial = (
        stream_batches(SimulationRunner(posterior.problem, rng), False, TrainState("")),
        loss.velocity.up_proj.clone(),
    )

    def run_steps():
        for batch in (normalizer.normalize_batch(batch, rng) for batch in islice(batches, 16)):
            run_step(*batch, *sample_loss_noise(batch.z, generator), 1e-4)

    record_timing(run_steps, lambda seconds: {"steps/s": 16 / seconds}, 3)
    assert 0 < (loss.velocity.up_proj - initial).abs().max() < 1


def test_python_on_two_threads(record_timing):
    """One thread and two, alternately, beside the speedup of a matrix product."""
    posterior, table, a = (
        fmcore.load("seir"),
        simulate_table("seir", 1000),
        np.ones((2048, 2048), np.float32),
    )
    draws, speedups = {}, []

    def time_calls(thread_count):
        def sample_draws():
            draws[thread_count] = posterior.sample(table, 1000, seed=0).values

        numba.set_num_threads(thread_count)
        with threadpool_limits(thread_count):
            return np.array([timeit(call, number=1) for call in (sample_draws, lambda: a @ a)])

    def get_metrics(_):
        return dict(
            zip(("speedup", "speedup of a matrix product"), np.median(speedups, 0), strict=True)
        )

    record_timing(lambda: speedups.append(time_calls(1) / time_calls(2)), get_metrics, 9)
    np.testing.assert_allclose(draws[2], draws[1], atol=1e-3)


def test_csv_to_parquet(record_timing, tmp_path):
    pd.DataFrame(simulate_table("seir", 1000)).to_csv(source := tmp_path / "input.csv", index=False)
    time_sampling(
        record_timing,
        partial(fmcore.load("seir").sample_to, tmp_path / "draws.parquet", source),
        10**6,
    )
    assert len(pd.read_parquet(tmp_path / "draws.parquet")) == 10**6


def test_read_csv(record_timing, tmp_path):
    frame = pd.DataFrame(simulate_table("seir", 118_000))[: 10**6]
    frame.to_csv(source := tmp_path / "input.csv", index=False)
    load = partial(fmcore.load("seir").pipeline.load_observations, source)
    batch = record_timing(load, lambda seconds: {"rows/s": len(frame) / seconds}, 3)
    np.testing.assert_array_equal(batch.rows, frame[["t", "I", "R"]])


def test_command_from_a_new_process(record_timing, tmp_path):
    pd.read_csv(DATA_DIRECTORY / "seir.csv").query("dataset == 7").to_csv(
        tmp_path / "input.csv", index=False
    )
    command = [sys.executable, "-m", "fmcore", "sample", "seir", "input.csv", "-o", "draws.parquet"]
    record_timing(lambda: subprocess.run(command, cwd=tmp_path, check=True), lambda _: {}, 5)
    assert len(pd.read_parquet(tmp_path / "draws.parquet")) == 1000


@pytest.fixture(scope="module")
def onnx_path(tmp_path_factory):
    fmcore.load("seir").export_onnx(path := tmp_path_factory.mktemp("onnx") / "seir.onnx")
    return path


@pytest.mark.parametrize(("dataset_count", "draw_count"), [(1, 100), (1, 10**4), (10**4, 10)])
def test_exported_file(record_timing, onnx_path, thread_count, dataset_count, draw_count):
    options = ort.SessionOptions()
    options.intra_op_num_threads = thread_count
    session = ort.InferenceSession(onnx_path, options, ["CPUExecutionProvider"])
    batch = fmcore.load("seir").pipeline.load_observations(simulate_table("seir", dataset_count))
    noise = np.random.default_rng(0).standard_normal((dataset_count, draw_count, 6), np.float32)
    inputs = {"readings": np.float32(batch.pad_datasets(np.arange(dataset_count))), "noise": noise}
    assert np.isfinite(
        time_sampling(record_timing, partial(session.run, None, inputs), dataset_count * draw_count)
    ).all()
