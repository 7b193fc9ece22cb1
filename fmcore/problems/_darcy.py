"""Groundwater flow: infer a permeability field from pressure observations."""

import numpy as np
from scipy import stats

from fmcore_kernels.simulators.darcy import QUADRATURE_NODES, solve_darcy

from ..core.errors import ProblemError
from ..simulation.problem import Problem

_QUADRATURE_ORDER = 48


class PermeabilityField:
    """log κ(x, y) = Σₖ mₖ √(λᵢ λⱼ) φᵢ(x) φⱼ(y), a Karhunen–Loève expansion.

    (λᵢ, φᵢ) are the eigenpairs of exp(−(s − s′)² / length) on [0, 1], with φᵢ(0) > 0. Modes are
    sorted by decreasing λᵢ λⱼ; of two equal ones, that with i < j is first.
    """

    def __init__(self, length: float = 0.2, mode_count: int = 16) -> None:
        if not (length >= 0.05 and mode_count >= 1):
            raise ProblemError(
                f"the solver resolves a length of 0.05 or more and needs at least one mode; "
                f"got length={length}, modes={mode_count}"
            )
        self.length = length
        roots, weights = np.polynomial.legendre.leggauss(_QUADRATURE_ORDER)
        self._nodes, sqrt_weights = (roots + 1) / 2, np.sqrt(weights / 2)
        values, vectors = np.linalg.eigh(
            sqrt_weights[:, None] * self._compute_covariance(self._nodes) * sqrt_weights
        )
        values, vectors = np.maximum(values[::-1], 1e-14), vectors[:, ::-1]
        # Nyström's formula: √λ φ(s) = Σ covariance(s, node) · weight · φ(node) / √λ.
        coefficients = vectors * sqrt_weights[:, None] / np.sqrt(values)
        self._coefficients = coefficients * np.sign(
            self._compute_covariance(np.zeros(1)) @ coefficients
        )
        order = np.argsort(-np.outer(values, values), axis=None, kind="stable")[:mode_count]
        self._x_indices, self._y_indices = np.unravel_index(
            order, (_QUADRATURE_ORDER, _QUADRATURE_ORDER)
        )

    def compute_basis(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return [..., mode] at points that broadcast together, so that log κ = basis @ m."""
        x_modes, y_modes = (
            self._compute_covariance(x) @ self._coefficients,
            self._compute_covariance(y) @ self._coefficients,
        )
        return x_modes[..., self._x_indices] * y_modes[..., self._y_indices]

    def _compute_covariance(self, s: np.ndarray) -> np.ndarray:
        return np.exp(-((s[..., None] - self._nodes) ** 2) / self.length)


def darcy(width: float = 1.0, length: float = 0.2, modes: int = 16, noise: float = 0.01) -> Problem:
    """−∇·(κ ∇u) = 0 on the unit square, with no flux through y = 0 and y = 1.

    u(0, y) = exp(−(y − e₁)² / 2 width) and u(1, y) = −exp(−(y − e₂)² / 2 width).
    """
    if not width >= 0.02:
        raise ProblemError(f"the solver resolves a width of 0.02 or more, not {width}")
    field = PermeabilityField(length, modes)
    basis = field.compute_basis(QUADRATURE_NODES[:, None], QUADRATURE_NODES).reshape(-1, modes)

    def simulate(
        m: np.ndarray, e1: np.ndarray, e2: np.ndarray, x: np.ndarray, y: np.ndarray
    ) -> np.ndarray:
        kappa = np.exp(m[:, 0] @ basis.T).reshape(
            len(m), len(QUADRATURE_NODES), len(QUADRATURE_NODES)
        )
        left, right = (np.exp(-((QUADRATURE_NODES - e) ** 2) / (2 * width)) for e in (e1, e2))
        return solve_darcy(kappa, np.stack([left, -right], 1), x, y)

    return Problem(
        parameters={"m": stats.norm(np.zeros(modes))},
        context={"e1": stats.uniform(), "e2": stats.uniform()},
        design={"x": stats.uniform(), "y": stats.uniform()},
        simulate=simulate,
        observed={"u": noise},
        readings=(1, 16),
        hidden={"log permeability": lambda m, x, y: m @ field.compute_basis(x, y).T},
    )
