"""Files written by commit a7ad75f: model format 2 and chunk format 1."""

import runpy
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file
from scipy import stats

import fmcore
from fmcore import ModelError, ProblemError
from fmcore.model.config import get_ood_shapes
from fmcore.model.file_format import encode_arrays, write_model
from fmcore.nn.registry import build_encoder
from fmcore.nn.velocity import ResidualMLPVelocity
from tests.batch.helpers import record_computed_chunks
from tests.support.platform import AVAILABLE_BACKENDS
from tests.support.references import DATA_DIRECTORY
from tests.support.synthetic import compute_relative_error

RELEASED_DIRECTORY = DATA_DIRECTORY / "released"
MODEL_PATH = RELEASED_DIRECTORY / "line.fm"
generate_script = SimpleNamespace(**runpy.run_path(str(RELEASED_DIRECTORY / "generate.py")))
CORRELATED_PRIOR = stats.multivariate_normal(cov=[[1, 0.5], [0.5, 1]])
SAMPLER_OPTIONS = {"standard": {}, "fast": {"quality": "fast"}, "flow": {"steps": 4}}
# Each is the overrides for `build_problem`, and the expected error message.
PROBLEM_MISMATCHES = {
    "prior scale": (
        {"parameters": {"a": stats.norm(0, 0.9), "b": stats.norm()}},
        "the prior of a differs",
    ),
    "prior support": (
        {"parameters": {"a": stats.norm(), "b": stats.truncnorm(-3, 3)}},
        "prior of b differs",
    ),
    "prior correlation": ({"parameters": {("a", "b"): CORRELATED_PRIOR}}, "depend"),
    "noise": ({"observed": {"y": 0.45}}, "noise or simulator appears to differ.*too narrow"),
}


@pytest.fixture(scope="module")
def posterior():
    return fmcore.load(MODEL_PATH)


@pytest.fixture(scope="module")
def resaved_path(posterior, tmp_path_factory):
    """The released model, saved in the current format."""
    posterior.save(path := tmp_path_factory.mktemp("resaved") / "line.fm")
    return path


@pytest.mark.parametrize("backend", AVAILABLE_BACKENDS)
@pytest.mark.parametrize("sampler", SAMPLER_OPTIONS)
def test_model_reproduces_seeded_draws(posterior, backend, sampler):
    options = SAMPLER_OPTIONS[sampler]
    draws = posterior.sample(generate_script.OBSERVATIONS, 50, seed=7, backend=backend, **options)
    expected = np.load(RELEASED_DIRECTORY / "draws.npz")[sampler]
    assert compute_relative_error(draws.values, expected) < (5e-3 if backend == "triton" else 1e-4)


@pytest.mark.parametrize("field", ["schema", "status", "training_record", "samplers"])
def test_resaved_model_preserves_metadata(posterior, resaved_path, field):
    assert getattr(fmcore.load(resaved_path).model, field) == getattr(posterior.model, field)


def test_resaved_model_preserves_arrays(posterior, resaved_path):
    actual = encode_arrays(fmcore.load(resaved_path).model)
    np.testing.assert_equal(actual, encode_arrays(posterior.model))


def test_resaved_model_has_released_tensor_names(resaved_path):
    assert set(load_file(resaved_path)) == set(load_file(MODEL_PATH))


def test_new_networks_are_saved_with_released_tensor_names(posterior, tmp_path):
    """Unlike those of a resaved model, these names come from the networks' attributes."""

    def get_weights(network):
        return {name: tensor.numpy() for name, tensor in network.state_dict().items()}

    model, encoder_config = posterior.model, posterior.model.encoder_config
    ood_shapes = get_ood_shapes(len(model.schema.columns))
    new_model = replace(
        model,
        encoder_weights=get_weights(build_encoder(encoder_config)),
        velocity_weights={
            name: get_weights(ResidualMLPVelocity(model.get_velocity_config(name), encoder_config))
            for name in model.velocity_weights
        },
        ood_weights={name: np.zeros(shape, np.float32) for name, shape in ood_shapes.items()},
    )
    write_model(new_model, path := tmp_path / "line.fm")
    assert set(load_file(path)) == set(load_file(MODEL_PATH))


@pytest.fixture(scope="module")
def expected_draws(posterior):
    return posterior.sample(generate_script.OBSERVATIONS, 50, seed=7, backend="cpu")


@pytest.fixture
def resume_job(posterior, monkeypatch):
    """Resume the released job for `path`, and return the first id of each computed chunk."""

    def resume_job(path, **options):
        directory_name = f".{path.name}.pieces"
        shutil.copytree(RELEASED_DIRECTORY / directory_name, path.with_name(directory_name))
        first_ids = record_computed_chunks(monkeypatch)
        options |= generate_script.BATCH_OPTIONS
        posterior.sample_to(path, generate_script.OBSERVATIONS, seed=7, **options)
        return first_ids

    return resume_job


def test_interrupted_draws_job_resumes(resume_job, expected_draws, tmp_path):
    first_ids = resume_job(path := tmp_path / "draws.npy")
    assert first_ids == [4, 6]
    np.testing.assert_allclose(np.load(path), expected_draws.values, atol=1e-5)


def test_interrupted_summary_job_resumes(resume_job, expected_draws, tmp_path):
    first_ids = resume_job(path := tmp_path / "summary.csv", summary=True)
    assert first_ids == [4, 6]
    expected = expected_draws.summary().to_pandas()
    pd.testing.assert_frame_equal(pd.read_csv(path), expected, atol=1e-5)


def test_model_accepts_training_problem():
    assert fmcore.load(MODEL_PATH, generate_script.build_problem()).verdict.passed


@pytest.fixture(scope="module", params=PROBLEM_MISMATCHES)
def mismatch(request):
    """The model loaded with a different problem, and the message that describes the difference."""
    overrides, message = PROBLEM_MISMATCHES[request.param]
    return fmcore.load(MODEL_PATH, generate_script.build_problem(**overrides)), message


def test_mismatched_problem_defaults_to_exact_quality(mismatch):
    posterior, _ = mismatch
    assert posterior.sample(generate_script.OBSERVATIONS, 10, seed=0).ess is not None


def test_mismatched_problem_raises_where_exact_quality_is_unavailable(mismatch):
    posterior, message = mismatch
    with pytest.raises(ModelError, match=message):
        posterior.sample(generate_script.OBSERVATIONS, backend="onnx")


def test_model_rejects_wider_prior():
    problem = generate_script.build_problem(parameters={"a": stats.norm(0, 3), "b": stats.norm()})
    with pytest.raises(ProblemError, match="prior of a is wider"):
        fmcore.load(MODEL_PATH, problem)
