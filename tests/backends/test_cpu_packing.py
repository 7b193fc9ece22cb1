from dataclasses import replace

import numpy as np
import pytest

import fmcore
from fmcore import ModelError


def test_inconsistent_weight_shape_is_rejected(seir, seir_observations):
    name = "feed_forward.0.up_proj.weight"
    assert name in seir.model.encoder_weights
    weights = seir.model.encoder_weights | {name: np.zeros((3, 3), np.float32)}
    posterior = fmcore.Posterior(replace(seir.model, encoder_weights=weights))
    with pytest.raises(ModelError, match="weight shapes are inconsistent"):
        posterior.sample(seir_observations, backend="cpu")
