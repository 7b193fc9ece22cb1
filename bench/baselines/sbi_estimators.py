"""sbi's neural posterior estimators."""

import time
from functools import partial
from unittest.mock import MagicMock

import torch


class SbiBaseline:
    def __init__(self, method):
        self.method = method

    def train(self, theta, rows, deadline):
        from sbi.inference import FMPE, NPE
        from sbi.utils import BoxUniform

        class Trainer(FMPE if self.method == "fmpe" else NPE):
            """It stops by sbi's own criterion, or at the deadline."""

            def _converged(self, *arguments):
                return super()._converged(*arguments) or time.process_time() > deadline

        # The prior is so wide that it rejects nothing. The mock tracker writes no TensorBoard logs.
        prior = BoxUniform(*(torch.full((theta.shape[1],), bound) for bound in (-1e3, 1e3)))
        estimator = [] if self.method == "fmpe" else [self.method]
        trainer = Trainer(prior, *estimator, show_progress_bars=False, tracker=MagicMock())
        trainer.append_simulations(torch.tensor(theta), torch.tensor(rows).flatten(1))
        self.posterior = trainer.build_posterior(trainer.train())

    def sample(self, rows, draw_count):
        x = torch.tensor(rows, dtype=torch.float32).flatten(1)
        if len(x) == 1:
            return self.posterior.sample((draw_count,), x=x, show_progress_bars=False)[None].numpy()
        # One call for all datasets is several times slower.
        sample_batch = partial(
            self.posterior.sample_batched, (draw_count,), show_progress_bars=False
        )
        return (
            torch.cat([sample_batch(x=batch) for batch in x.split(1000)], 1).transpose(0, 1).numpy()
        )
