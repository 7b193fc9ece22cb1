"""Noise models: the distribution of an observation, given the simulator's output."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np
from scipy.special import gammaln, xlogy

from ..core.errors import ProblemError

_HALF_LOG_2PI = 0.5 * np.log(2 * np.pi)
_MAX_POISSON_MEAN = 1e18  # NumPy's sampler stops at 2⁶³
Level = float | np.ndarray


@dataclass(frozen=True)
class NoiseModel(ABC):
    """`level` is a positive number, or the name of the parameter or covariate that holds it.

    An output outside the model's domain gives NaN, which marks the simulation as failed.
    """

    level: float | str
    min_value: ClassVar[float] = -np.inf  # these two describe the support
    is_integer: ClassVar[bool] = False

    def __post_init__(self) -> None:
        is_positive = isinstance(self.level, Real) and 0 < float(self.level) < np.inf
        if not (is_positive or isinstance(self.level, str)):
            raise ProblemError(
                f"a noise level must be a positive number or a parameter's name, not {self.level!r}"
            )

    @abstractmethod
    def sample(self, output: np.ndarray, level: Level, rng: np.random.Generator) -> np.ndarray:
        """Return one observation for each `output`."""

    @abstractmethod
    def log_prob(self, observation: np.ndarray, output: np.ndarray, level: Level) -> np.ndarray:
        """Return log p(observation | output), elementwise."""


class Gaussian(NoiseModel):
    """observation = output + level · ε, with ε ~ N(0, 1)."""

    def sample(self, output: np.ndarray, level: Level, rng: np.random.Generator) -> np.ndarray:
        return output + level * rng.standard_normal(output.shape)

    def log_prob(self, observation: np.ndarray, output: np.ndarray, level: Level) -> np.ndarray:
        return -0.5 * ((observation - output) / level) ** 2 - (np.log(level) + _HALF_LOG_2PI)


class LogNormal(Gaussian):
    """log observation = log output + level · ε, with ε ~ N(0, 1)."""

    min_value = 0.0

    def sample(self, output: np.ndarray, level: Level, rng: np.random.Generator) -> np.ndarray:
        return np.exp(super().sample(np.log(output), level, rng))

    def log_prob(self, observation: np.ndarray, output: np.ndarray, level: Level) -> np.ndarray:
        return super().log_prob(np.log(observation), np.log(output), level) - np.log(observation)


@dataclass(frozen=True)
class Poisson(NoiseModel):
    """A count with mean level · output; `level` is the fraction of events that are counted."""

    level: float | str = 1.0
    min_value = 0.0
    is_integer = True

    def sample(self, output: np.ndarray, level: Level, rng: np.random.Generator) -> np.ndarray:
        mean = level * output
        is_valid = (mean >= 0) & (mean < _MAX_POISSON_MEAN)
        return np.where(is_valid, rng.poisson(np.where(is_valid, mean, 0)), np.nan)

    def log_prob(self, observation: np.ndarray, output: np.ndarray, level: Level) -> np.ndarray:
        mean = np.where(output >= 0, level * output, np.nan)
        return xlogy(observation, mean) - mean - gammaln(observation + 1)


class NegativeBinomial(NoiseModel):
    """A count with mean `output` and variance output + output² / level."""

    min_value = 0.0
    is_integer = True

    def sample(self, output: np.ndarray, level: Level, rng: np.random.Generator) -> np.ndarray:
        return Poisson().sample(output, rng.gamma(level, 1 / level, output.shape), rng)

    def log_prob(self, observation: np.ndarray, output: np.ndarray, level: Level) -> np.ndarray:
        probability = np.where(output >= 0, output / (output + level), np.nan)
        log_binomial = gammaln(observation + level) - gammaln(level) - gammaln(observation + 1)
        return log_binomial + level * np.log1p(-probability) + xlogy(observation, probability)


def parse_noise_model(value: object) -> NoiseModel | None:
    """Return the noise model for a value of `observed`. A number or a name is a Gaussian sd."""
    if isinstance(value, Real | str):
        return Gaussian(value if isinstance(value, str) else float(value))
    if value is None or isinstance(value, NoiseModel):
        return value
    raise ProblemError(
        f"noise must be a Gaussian sd, a parameter's name, a noise model or None, not {value!r}"
    )
