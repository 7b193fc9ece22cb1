"""Training and caching the baselines."""

import pickle
import time
from functools import partial

import numpy as np
import torch

import fmcore

from ..file_cache import get_cache_path
from .bayesflow_coupling import BayesFlowBaseline
from .paper_transformer import PaperTransformer
from .sbi_estimators import SbiBaseline

DATASET_LENGTH, SIMULATION_COUNT = 4, 100_000
BASELINES = {
    **{f"sbi {name}": partial(SbiBaseline, name.lower()) for name in ("NSF", "MAF", "MDN", "FMPE")},
    "BayesFlow coupling": BayesFlowBaseline,
    "paper's transformer": PaperTransformer,
}


def load_baseline(problem, name, minutes=None):
    """Return a cached baseline. A new one gets the pretrained model's minutes of processor time."""
    if not (path := get_cache_path(f"{problem}-{name.split()[-1]}.pickle")).exists():
        minutes = minutes or fmcore.load(problem).model.training_record.minutes
        forward_model, rng = (
            fmcore.problems.BUILT_IN[problem]().forward_model,
            np.random.default_rng(0),
        )
        batch = forward_model.simulate_batch(SIMULATION_COUNT, DATASET_LENGTH, rng)
        torch.manual_seed(0)
        baseline, start = BASELINES[name](), time.process_time()
        baseline.train(
            np.float32(batch.theta),
            np.float32(forward_model.add_noise(batch, rng)),
            start + 60 * minutes,
        )
        baseline.minutes = (time.process_time() - start) / 60
        path.write_bytes(pickle.dumps(baseline))
    return pickle.loads(path.read_bytes())
