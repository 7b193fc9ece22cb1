from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fmcore
from fmcore import ModelError
from fmcore.model import file_format
from tests.support.assertions import assert_no_local_paths


@pytest.fixture(scope="module")
def model_path(seir, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "copy.fm"
    seir.save(path)
    return path


def test_saved_model_gives_same_draws(seir, model_path, seir_observations):
    actual = fmcore.load(model_path).sample(seir_observations, seed=0)
    np.testing.assert_array_equal(actual.values, seir.sample(seir_observations, seed=0).values)


def test_saved_model_is_at_most_3_mb(model_path):
    assert model_path.stat().st_size <= 3e6


def test_saved_model_contains_no_local_paths(model_path):
    assert_no_local_paths(model_path)


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_truncation_or_bit_flip_is_detected(model_path, fraction, is_truncated):
    content = bytearray(model_path.read_bytes())
    offset = int(fraction**4 * len(content))  # biased towards the header
    if is_truncated:
        del content[offset:]
    else:
        content[offset] ^= 1
    (corrupt_path := model_path.with_name("corrupt.fm")).write_bytes(content)
    with pytest.raises(ModelError, match=r"corrupt\.fm"):
        fmcore.load(corrupt_path)


def test_newer_format_error_suggests_upgrade(seir, tmp_path, monkeypatch):
    current_format = file_format.MODEL_FORMAT
    next_format = replace(current_format, versions=(current_format.versions[-1] + 1,))
    with monkeypatch.context() as patch:
        patch.setattr(file_format, "MODEL_FORMAT", next_format)
        seir.save(tmp_path / "next.fm")
    with pytest.raises(ModelError, match="or upgrade"):
        fmcore.load(tmp_path / "next.fm")


def test_unknown_name_error_lists_pretrained_models():
    with pytest.raises(ModelError, match="darcy, nonlinear, seir, seir-paper"):
        fmcore.load("sier")


def test_inconsistent_array_shape_is_rejected(seir, tmp_path):
    model = replace(seir.model, marginal_table=seir.model.marginal_table[:, :5])
    file_format.write_model(model, tmp_path / "short.fm")
    with pytest.raises(ModelError, match=r"arrays are inconsistent: .* not float32"):
        fmcore.load(tmp_path / "short.fm")
