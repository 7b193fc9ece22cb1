"""The estimates that design calculations return."""

from dataclasses import dataclass

import numpy as np

from ..data.status import DiagnosticStatus


@dataclass(frozen=True)
class InformationGain:
    """The expected information gain and its standard error: scalars, or [design] for several."""

    nats: float | np.ndarray
    error: float | np.ndarray
    verdict: DiagnosticStatus


@dataclass(frozen=True)
class ExpectedVariance:
    """Expected posterior variances and standard errors: [parameter] or [design, parameter]."""

    names: tuple[str, ...]
    variance: np.ndarray
    error: np.ndarray
    verdict: DiagnosticStatus
