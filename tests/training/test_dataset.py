from itertools import islice

import numpy as np

from fmcore import Simulations
from fmcore.training.budget import Budget
from fmcore.training.checkpoint import Checkpoint
from fmcore.training.dataset import prepare_training_data
from fmcore.training.state import TrainState


def test_split_keeps_repeated_parameter_rows_together():
    rng = np.random.default_rng(0)
    theta = rng.permutation(rng.standard_normal((200, 2)).repeat(20, 0))
    checkpoint = Checkpoint(None, TrainState(""), Budget(None, 1, None))
    data = prepare_training_data(
        Simulations(theta, rng.normal(theta)), checkpoint, None, None, None
    )
    training, validation = (
        {row[0] for batch in batches for row in batch.theta}
        for batches in (islice(data.batches, 30), data.validation_batches)
    )
    assert (len(training), len(validation), len(training | validation)) == (180, 20, 200)
