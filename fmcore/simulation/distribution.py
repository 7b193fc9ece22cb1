"""One interface over SciPy's kinds of distribution."""

import warnings
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import ndtr

from ..core.errors import ProblemError
from ..data.marginals import Z_GRID

type ParameterKey = str | tuple[str, ...]  # a name, or a name for each component
# A frozen SciPy distribution, a `scipy.stats.Normal`-style one, or anything with `rvs`.
type DistributionLike = Any


class Distribution:
    def __init__(self, key: ParameterKey, source: DistributionLike) -> None:
        self.key, self._source = key, source
        self._has_icdf = hasattr(source, "icdf")  # SciPy's newer interface
        self.is_independent = self._has_icdf or hasattr(source, "ppf")
        self.has_density = hasattr(source, "logpdf")
        if not (self._has_icdf or hasattr(source, "rvs")):
            raise ProblemError(
                f"{key!r} needs a distribution such as scipy.stats.uniform(0, 1), not {source!r}"
            )
        try:
            self._shape = np.shape(source.support()[0]) if self.is_independent else ()
            sample = self.sample(3, np.random.default_rng(0))
        except (TypeError, ValueError) as error:
            raise ProblemError(f"cannot sample the distribution of {key!r}: {error}") from error
        if not np.isfinite(sample).all():
            raise ProblemError(
                f"the distribution of {key!r} gives {sample[0]}; check its arguments"
            )
        component_count = sample.shape[1]
        self.is_vector = isinstance(key, str) and (component_count > 1 or self._shape != ())
        if isinstance(key, str):
            self.names = (
                tuple(f"{key}{i}" for i in range(component_count)) if self.is_vector else (key,)
            )
        else:
            self.names = tuple(key)
        if len(self.names) != component_count:
            raise ProblemError(
                f"{key!r} has {len(key)} names, but its distribution gives {component_count}"
            )
        support = source.support() if self.is_independent else (-np.inf, np.inf)
        self.low, self.high = (np.resize(bound, component_count).astype(float) for bound in support)
        # SciPy does not export this base class, and `pmf` recurses on a transformed distribution.
        self.is_discrete = isinstance(getattr(source, "dist", source), stats.rv_discrete) or any(
            base.__name__ == "DiscreteDistribution" for base in type(source).__mro__
        )

    def sample(self, draw_count: int, rng: np.random.Generator) -> np.ndarray:
        """Return [count, component]."""
        if self._has_icdf:
            values = self._source.sample(draw_count, rng=rng)
        else:
            values = self._source.rvs(
                size=(draw_count, *self._shape) if self._shape else draw_count, random_state=rng
            )
        return np.asarray(values, float).reshape(draw_count, -1)

    def log_prob(self, values: np.ndarray) -> np.ndarray:
        """Return the joint log density [batch] of `values` [batch, component]."""
        if not self.has_density:
            raise ProblemError(f"exact mode needs a `logpdf` on the prior of {self.key!r}")
        reshaped_values = values.reshape(-1, *self._shape) if self.is_independent else values
        return np.reshape(self._source.logpdf(reshaped_values), (len(values), -1)).sum(1)

    def compute_quantiles(self, z: np.ndarray = Z_GRID) -> np.ndarray:
        """Return the quantiles [component, z] at the increasing normal scores `z`.

        The upper half comes from the inverse survival function, which is precise in the tail.
        """
        source = self._source
        lower, upper = (source.icdf, source.iccdf) if self._has_icdf else (source.ppf, source.isf)
        is_lower, z = z <= 0, z.reshape(-1, *[1] * len(self._shape))
        with warnings.catch_warnings(action="ignore"):  # far in a tail, SciPy may return NaN
            values = np.concatenate([lower(ndtr(z[is_lower])), upper(ndtr(-z[~is_lower]))])
        return values.reshape(len(z), -1).T
