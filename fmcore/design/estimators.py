"""Monte Carlo estimates of a design's utility, from its simulated outcomes.

A design is [observation, column]: the context and then the design columns. All designs share the
same true parameters and noise (common random numbers), which reduces the variance of differences.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from scipy import stats

from fmcore_kernels.cpu.simd import LANE_COUNT

from ..backends.base import SolveRequest
from ..core.errors import ProblemError
from ..data import marginals
from ..data.ragged import EncoderInput, compute_offsets
from ..data.simulations import find_failed_simulations
from .context import DesignContext
from .results import ExpectedVariance, InformationGain

_MAX_BATCH_ROWS = 1 << 16
_DEFENSIVE_WEIGHT = 1e-3  # of the current density in the updated one, so that no score is -inf
type Utility = Callable[[EncoderInput, np.ndarray], np.ndarray]  # of outcomes and trial indices


class UtilityEstimator:
    """Its true parameters come from the prior, or from the existing observations' posterior."""

    def __init__(self, context: DesignContext, trial_count: int, rng: np.random.Generator) -> None:
        self._context, self._pipeline, self._model = (
            context,
            context.pipeline,
            context.pipeline.model,
        )
        self._seed = int(rng.integers(2**63))
        self._keys = rng.integers(2**63, size=trial_count).astype(np.uint64)
        if context.existing is None:
            self.theta, self._posterior_log_prob = (
                context.problem.prior.sample(trial_count, rng),
                None,
            )
        else:
            steps = self._model.samplers["flow"].step_count
            options = self._pipeline.parse_options(
                trial_count, seed=self._seed, steps=steps, log_prob=True
            )
            draws = self._pipeline.sample(options, context.existing)
            self.theta, self._posterior_log_prob = draws.values[0].astype(float), draws.log_prob

    def estimate_gain(self, designs: Sequence[np.ndarray]) -> InformationGain:
        """Return the mean of log q(truth | outcome) − log p(truth).

        It is a lower bound, which falls short by the flow's KL error (Barber and Agakov, 2003).
        """
        density = self._pipeline.get_density(self._model.samplers["flow"])

        def compute_log_ratio(outcomes: EncoderInput, trials: np.ndarray) -> np.ndarray:
            log_ratio = (
                density.log_prob(outcomes, self.theta[trials, None])[:, 0]
                - self._current_log_prob[trials]
            )
            return np.logaddexp(np.log1p(-_DEFENSIVE_WEIGHT) + log_ratio, np.log(_DEFENSIVE_WEIGHT))

        nats, error = compute_mean_and_sem(self._evaluate_utility(designs, compute_log_ratio))
        if len(designs) == 1:
            return InformationGain(nats.item(), error.item(), self._model.status)
        return InformationGain(nats, error, self._model.status)

    def estimate_variance(
        self, designs: Sequence[np.ndarray], indices: list[int]
    ) -> ExpectedVariance:
        """Return the mean `standard` posterior variance of the parameters at `indices`."""
        estimates = compute_mean_and_sem(self.compute_variances(designs, "standard")[..., indices])
        variance, error = (values[0] if len(designs) == 1 else values for values in estimates)
        names = tuple(self._model.schema.parameter_names[index] for index in indices)
        return ExpectedVariance(names, variance, error, self._model.status)

    def compute_variances(self, designs: Sequence[np.ndarray], quality: str) -> np.ndarray:
        """Return the posterior variance [design, trial, parameter]."""
        backend = self._pipeline.get_backend("cpu", "cpu", self._model.samplers[quality])

        def compute_variance(outcomes: EncoderInput, trials: np.ndarray) -> np.ndarray:
            return np.var(backend.sample(self._build_request(outcomes, trials)), 1, float, ddof=1)

        return self._evaluate_utility(designs, compute_variance)

    def compute_negative_entropies(self, designs: Sequence[np.ndarray]) -> np.ndarray:
        """Return minus the entropy [design, trial] of the `fast` posterior.

        Up to a constant this estimates the gain, in a hundredth of the time and with less variance.
        """
        density = self._pipeline.get_density(self._model.samplers["fast"])

        def compute_negative_entropy(outcomes: EncoderInput, trials: np.ndarray) -> np.ndarray:
            log_prob = density.sample_with_log_prob(self._build_request(outcomes, trials))[1]
            return np.ma.masked_invalid(log_prob).mean(1).filled(np.nan)  # a flat table end is inf

        return self._evaluate_utility(designs, compute_negative_entropy)

    @cached_property
    def _current_log_prob(self) -> np.ndarray:
        """The log density of each truth, before the new observations."""
        prior, table = self._context.problem.prior, self._model.marginal_table
        if self._posterior_log_prob is not None:
            return self._posterior_log_prob[0]
        if prior.has_density:
            return prior.log_prob(self.theta)
        # A prior with no density is approximated by its marginals and a Gaussian copula.
        rng = np.random.default_rng(0)
        sample, z = (
            marginals.map_to_normal(table, theta, rng)
            for theta in (prior.sample(50_000, rng), self.theta)
        )
        copula = stats.multivariate_normal(sample.mean(0), np.cov(sample.T))
        return copula.logpdf(z) - marginals.map_from_normal(table, z)[1]

    def _build_request(self, outcomes: EncoderInput, trials: np.ndarray) -> SolveRequest:
        return SolveRequest(outcomes, LANE_COUNT, self._model.parameter_count, self._keys[trials])

    def _evaluate_utility(self, designs: Sequence[np.ndarray], utility: Utility) -> np.ndarray:
        """Return `utility` as [design, trial, ...], in batches. A failed simulation gives NaN."""
        results, pending = [], []
        for index, design in enumerate(designs, 1):
            pending.append(self._simulate_outcomes(design))
            row_count = sum(rows.shape[0] * rows.shape[1] for rows in pending)
            if row_count >= _MAX_BATCH_ROWS or index == len(designs):
                results.append(self._evaluate_batch(pending, utility))
                pending = []
        return np.concatenate(results).reshape(len(designs), len(self.theta), *results[0].shape[1:])

    def _evaluate_batch(self, outcomes: list[np.ndarray], utility: Utility) -> np.ndarray:
        trial_count, existing_count = len(self.theta), len(self._context.existing_rows)
        is_valid = ~np.concatenate(
            [find_failed_simulations(rows[:, existing_count:]) for rows in outcomes]
        )
        if not is_valid.any():
            raise ProblemError("every simulation of the design gave NaN or infinity")
        lengths = np.repeat([rows.shape[1] for rows in outcomes], trial_count)
        rows = np.vstack([rows.reshape(-1, rows.shape[2]) for rows in outcomes])[
            is_valid.repeat(lengths)
        ]
        observations = EncoderInput(
            self._model.schema.subtract_offsets(rows), compute_offsets(lengths[is_valid])
        )
        values = utility(observations, is_valid.nonzero()[0] % trial_count)
        result = np.full((len(is_valid), *values.shape[1:]), np.nan)
        result[is_valid] = values
        return result

    def _simulate_outcomes(self, design: np.ndarray) -> np.ndarray:
        existing_rows, rng = self._context.existing_rows, np.random.default_rng(self._seed)
        covariates = np.vstack([existing_rows[:, : design.shape[1]], design])
        rows = self._context.problem.forward_model.simulate_design(self.theta, covariates, rng)
        rows[:, : len(existing_rows)] = existing_rows
        return rows


def compute_mean_and_sem(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of `values` [design, trial, ...] over the finite trials, and its error."""
    finite_values = np.ma.masked_invalid(values)
    error = finite_values.std(1, ddof=1) / np.sqrt(finite_values.count(1))
    return finite_values.mean(1).filled(np.nan), error.filled(np.nan)
