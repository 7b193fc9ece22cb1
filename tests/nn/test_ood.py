import numpy as np
import torch

from fmcore.backends.cpu_ood import OODDetector
from fmcore.io.observations import read_observations
from fmcore.nn.ood import compute_log_odds


def test_padded_log_odds_match_ragged_kernel(seir):
    table = seir.problem.simulate(600, seed=0)[1]
    table["I"][::3] = np.nan
    observations = read_observations(table, seir.model.schema).encoder_input
    weights = {name: torch.tensor(array) for name, array in seir.model.ood_weights.items()}
    np.testing.assert_allclose(
        OODDetector(seir.model.ood_weights).compute_log_odds(observations),
        compute_log_odds(weights, torch.tensor(observations.pad_datasets(np.arange(600)))),
        atol=1e-3,
    )
