"""The joint prior."""

from collections.abc import Mapping

import numpy as np

from ..core.arrays import NamedArrays
from ..core.errors import ProblemError
from ..data import marginals
from .bounds import Bounds, parse_bounds, require_within_bounds
from .distribution import Distribution, DistributionLike, ParameterKey

_QUANTILE_SAMPLE_SIZE = 100_000


class Prior:
    """Independent blocks of parameters, flattened to `theta` [batch, parameter]."""

    def __init__(self, parameters: Mapping[ParameterKey, DistributionLike], bounds: Bounds) -> None:
        if not parameters:
            raise ProblemError("a problem needs at least one parameter")
        self.blocks = [Distribution(key, source) for key, source in parameters.items()]
        self.names = tuple(name for block in self.blocks for name in block.names)
        stops = np.cumsum([len(block.names) for block in self.blocks])
        self._block_slices = [
            (block, slice(stop - len(block.names), stop))
            for block, stop in zip(self.blocks, stops, strict=True)
        ]
        for block in self.blocks:
            if block.is_discrete:
                raise ProblemError(f"the prior of {block.key!r} is discrete; it must be continuous")
            if not block.is_independent and _is_degenerate(block):
                raise ProblemError(
                    f"the components of {block.key!r} are linearly dependent; "
                    "omit one, and compute it in the simulator"
                )
        self.has_density = all(block.has_density for block in self.blocks)
        self.is_independent = all(block.is_independent for block in self.blocks)
        low, high = parse_bounds(self.names, bounds)
        self.low = np.maximum(low, np.concatenate([block.low for block in self.blocks]))
        self.high = np.minimum(high, np.concatenate([block.high for block in self.blocks]))

    def sample(self, draw_count: int, rng: np.random.Generator) -> np.ndarray:
        theta = np.hstack([block.sample(draw_count, rng) for block in self.blocks])
        require_within_bounds(self.names, theta, self.low, self.high)
        return theta

    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        """Return the log density [...] of `theta` [..., parameter]."""
        is_inside = ((theta >= self.low) & (theta <= self.high)).all(-1)
        total = np.where(is_inside, 0.0, -np.inf)
        if is_inside.any():
            for block, columns in self._block_slices:
                total[is_inside] += block.log_prob(theta[is_inside, columns])
        return total

    def split_by_name(self, theta: np.ndarray) -> NamedArrays:
        """Return the simulator's arguments: [batch, 1], or [batch, 1, size] for a vector."""
        arguments = {name: theta[:, index, None] for index, name in enumerate(self.names)}
        for block, columns in self._block_slices:
            if block.is_vector:
                arguments[str(block.key)] = theta[:, None, columns]
        return arguments

    def build_marginal_table(self, rng: np.random.Generator) -> np.ndarray:
        """Return [parameter, knot], as `fmcore.data.marginals` defines it."""
        rows: list[np.ndarray] = []
        for block, columns in self._block_slices:
            bounds = self.low[columns], self.high[columns]
            if block.is_independent:
                rows += map(marginals.make_monotone, block.compute_quantiles(), *bounds)
            else:
                rows += map(
                    marginals.fit_quantile_row, block.sample(_QUANTILE_SAMPLE_SIZE, rng).T, *bounds
                )
        return np.stack(rows)


def _is_degenerate(block: Distribution) -> bool:
    sample = block.sample(10 * len(block.names), np.random.default_rng(0))
    sample -= sample.mean(0)
    return np.linalg.matrix_rank(sample / sample.std(0).clip(1e-300), 1e-9) < len(block.names)
