"""Solve steady Darcy flow on the unit square by a Legendre–Galerkin method.

−∇·(κ ∇u) = 0, with u prescribed at x = 0 and x = 1 and zero flux through y = 0 and y = 1.
The solution is u = Σ coefficients[i, j] ψᵢ(x) Pⱼ(y), with Legendre polynomials Pⱼ. The last two
ψ are 1 − x and x, which impose the boundary values; the others vanish at x = 0 and x = 1.
"""

import numpy as np
from numpy.polynomial import legendre

from ..cpu.jit import compile_inline, compile_kernel
from ..cpu.threads import map_in_threads, split_range

_BASIS_SIZE = 12  # basis functions per axis
_UNKNOWN_COUNT = (_BASIS_SIZE - 2) * _BASIS_SIZE
# A row of the augmented system is a stiffness matrix row and its load, padded to the vector width.
_ROW_LENGTH = _UNKNOWN_COUNT + 4
_CHUNK_SIZE = 64  # simulations per thread pool task
_REFERENCE_NODES, _QUADRATURE_WEIGHTS = legendre.leggauss(16)
QUADRATURE_NODES = (_REFERENCE_NODES + 1) / 2  # the quadrature nodes on [0, 1]

# Column i holds ψᵢ as a Legendre series in 2x − 1.
_PSI = np.eye(_BASIS_SIZE, k=-2) - np.eye(_BASIS_SIZE)
_PSI[:, -2:] = 0
_PSI[:2, -2:] = [[0.5, 0.5], [-0.5, 0.5]]
_TRIU_INDICES = np.triu_indices(_BASIS_SIZE)
# Entry [i, j] is the index of the unordered pair of basis functions i and j.
_PAIR_INDICES = np.zeros((_BASIS_SIZE, _BASIS_SIZE), np.uint32)
_PAIR_INDICES[_TRIU_INDICES] = _PAIR_INDICES.T[_TRIU_INDICES] = np.arange(len(_TRIU_INDICES[0]))


def _compute_basis_products(basis: np.ndarray, derivative_order: int) -> np.ndarray:
    """Return fᵢ fⱼ times the quadrature weight, as [node, pair i ≤ j].

    fᵢ is the derivative of order `derivative_order` of the Legendre series `basis[:, i]`.
    """
    f = legendre.legval(_REFERENCE_NODES, legendre.legder(basis, derivative_order)).T
    products = f[:, _TRIU_INDICES[0]] * f[:, _TRIU_INDICES[1]]
    return np.ascontiguousarray(products * _QUADRATURE_WEIGHTS[:, None])


_X_PRODUCTS = np.vstack([_compute_basis_products(_PSI, order) for order in (1, 0)]).T.copy()
_Y_PRODUCTS = np.stack([_compute_basis_products(np.eye(_BASIS_SIZE), order) for order in (0, 1)])
_SQRT_WEIGHTS = np.sqrt(_QUADRATURE_WEIGHTS)
_VANDERMONDE = legendre.legvander(_REFERENCE_NODES, _BASIS_SIZE - 1)
# This matrix maps values at QUADRATURE_NODES to Legendre coefficients, by weighted least squares.
_LEGENDRE_PROJECTION = np.linalg.pinv(_VANDERMONDE * _SQRT_WEIGHTS[:, None]) * _SQRT_WEIGHTS


def solve_darcy(
    kappa: np.ndarray, boundary_values: np.ndarray, x: np.ndarray, y: np.ndarray
) -> np.ndarray:
    """Return the pressure u at the points (`x`, `y`). All three are [batch, observation].

    `kappa` [batch, x node, y node] is the permeability on the grid of QUADRATURE_NODES, and
    `boundary_values` [batch, 2, y node] is u at those nodes along x = 0 and x = 1.
    """
    kappa, boundary_values, x, y = (
        np.array(array, float, order="C") for array in (kappa, boundary_values, x, y)
    )
    shapes, node_count = (kappa.shape, boundary_values.shape, y.shape), len(QUADRATURE_NODES)
    expected = (len(x), node_count, node_count), (len(x), 2, node_count), x.shape
    if shapes != expected:  # the kernel checks no bounds
        raise ValueError(f"kappa, boundary_values and y must have shapes {expected}; got {shapes}")
    u = np.empty(x.shape)

    def solve_slice(chunk: slice) -> None:
        _solve_chunk(kappa[chunk], boundary_values[chunk], x[chunk], y[chunk], u[chunk])

    map_in_threads(solve_slice, split_range(len(u), _CHUNK_SIZE))
    return u


@compile_kernel
def _solve_chunk(
    kappa: np.ndarray, boundary_values: np.ndarray, x: np.ndarray, y: np.ndarray, u: np.ndarray
) -> None:
    """Fill `u` [batch, observation]. The other arguments are those of `solve_darcy`."""
    system = np.zeros((_UNKNOWN_COUNT, _ROW_LENGTH))
    coefficients = np.empty((_BASIS_SIZE, _BASIS_SIZE))
    legendre_x, legendre_y = np.empty(_BASIS_SIZE), np.empty(_BASIS_SIZE)
    for batch_index in range(len(u)):
        coefficients[-2:] = boundary_values[batch_index] @ _LEGENDRE_PROJECTION.T
        _assemble_system(kappa[batch_index], coefficients, system)
        _factorize_cholesky(system)
        _solve_upper_triangular(system, coefficients.reshape(-1))
        legendre_coefficients = _PSI @ coefficients
        for observation_index in range(u.shape[1]):
            _evaluate_legendre(2 * x[batch_index, observation_index] - 1, legendre_x)
            _evaluate_legendre(2 * y[batch_index, observation_index] - 1, legendre_y)
            pressure = 0.0
            for i in range(_BASIS_SIZE):
                for j in range(_BASIS_SIZE):
                    pressure += legendre_x[i] * legendre_coefficients[i, j] * legendre_y[j]
            u[batch_index, observation_index] = pressure


@compile_inline
def _assemble_system(kappa: np.ndarray, coefficients: np.ndarray, system: np.ndarray) -> None:
    """Write the stiffness matrix's upper blocks and the load to `system` [unknown, _ROW_LENGTH].

    The entry for basis functions f and g is ∫ κ ∇f·∇g, integrated one axis at a time from `kappa`
    [x node, y node]. The last two rows of `coefficients` hold the boundary values' coefficients.
    """
    integrals = _X_PRODUCTS @ np.vstack((kappa @ _Y_PRODUCTS[0], kappa @ _Y_PRODUCTS[1]))
    for i in range(_BASIS_SIZE - 2):
        for j in range(_BASIS_SIZE):
            row = system[i * _BASIS_SIZE + j]
            for block_index in range(i, _BASIS_SIZE - 2):
                block_integrals = integrals[_PAIR_INDICES[i, block_index]]
                row_segment = row[block_index * _BASIS_SIZE :]
                for k in range(_BASIS_SIZE):
                    row_segment[k] = block_integrals[_PAIR_INDICES[j, k]]
            load = 0.0
            for boundary_index in range(_BASIS_SIZE - 2, _BASIS_SIZE):
                for k in range(_BASIS_SIZE):
                    integral = integrals[_PAIR_INDICES[i, boundary_index], _PAIR_INDICES[j, k]]
                    load -= integral * coefficients[boundary_index, k]
            row[_UNKNOWN_COUNT] = load


@compile_inline
def _factorize_cholesky(system: np.ndarray) -> None:
    """Replace `system` [unknown, _ROW_LENGTH] with its upper Cholesky factor, in panels of 4 rows.

    The same operations apply forward substitution to the load column.
    """
    panel = np.empty((4, _ROW_LENGTH))
    for panel_start in range(0, _UNKNOWN_COUNT, 4):
        for i in range(4):
            for j in range(np.uint64(panel_start), np.uint64(_ROW_LENGTH)):
                panel[i, j] = system[panel_start + i, j]
        for k in range(0, panel_start, 4):
            _update_panel(panel.reshape(-1), system[k : k + 4].reshape(-1), np.uint64(panel_start))
        for i in range(4):
            for k in range(panel_start, panel_start + i):
                multiplier = system[k, panel_start + i]
                for j in range(np.uint64(panel_start), np.uint64(_ROW_LENGTH)):
                    panel[i, j] -= multiplier * system[k, j]
            inverse_pivot = 1 / np.sqrt(panel[i, panel_start + i])
            for j in range(np.uint64(panel_start), np.uint64(_ROW_LENGTH)):
                system[panel_start + i, j] = panel[i, j] * inverse_pivot


@compile_inline
def _update_panel(panel: np.ndarray, factor_rows: np.ndarray, panel_start: np.uint64) -> None:
    """Subtract the rank-4 update of `factor_rows` from `panel`, from column `panel_start` on.

    Both arrays are [4 · _ROW_LENGTH]. Indices are unsigned so that the loop can be vectorized.
    """
    offset1, offset2 = np.uint64(_ROW_LENGTH), np.uint64(2 * _ROW_LENGTH)
    offset3 = np.uint64(3 * _ROW_LENGTH)

    def get_column(j: int | np.uint64) -> tuple[float, ...]:
        return (
            factor_rows[j],
            factor_rows[offset1 + j],
            factor_rows[offset2 + j],
            factor_rows[offset3 + j],
        )

    def compute_dot_product(left: tuple[float, ...], right: tuple[float, ...]) -> float:
        return left[0] * right[0] + left[1] * right[1] + left[2] * right[2] + left[3] * right[3]

    multipliers0 = get_column(panel_start)
    multipliers1 = get_column(panel_start + np.uint64(1))
    multipliers2 = get_column(panel_start + np.uint64(2))
    multipliers3 = get_column(panel_start + np.uint64(3))
    for j in range(panel_start, np.uint64(_ROW_LENGTH)):
        column = get_column(j)
        panel[j] -= compute_dot_product(multipliers0, column)
        panel[offset1 + j] -= compute_dot_product(multipliers1, column)
        panel[offset2 + j] -= compute_dot_product(multipliers2, column)
        panel[offset3 + j] -= compute_dot_product(multipliers3, column)


@compile_inline
def _solve_upper_triangular(system: np.ndarray, solution: np.ndarray) -> None:
    """Fill `solution[:_UNKNOWN_COUNT]` by back substitution in the factorized `system`."""
    for i in range(_UNKNOWN_COUNT - 1, -1, -1):
        residual = system[i, _UNKNOWN_COUNT]
        for j in range(np.uint64(i + 1), np.uint64(_UNKNOWN_COUNT)):
            residual -= system[i, j] * solution[j]
        solution[i] = residual / system[i, i]


@compile_inline
def _evaluate_legendre(x: float, out: np.ndarray) -> None:
    """Write the Legendre polynomials Pᵢ(x) to `out` [_BASIS_SIZE], by Bonnet's recurrence."""
    out[0], out[1] = 1, x
    for i in range(1, _BASIS_SIZE - 1):
        out[i + 1] = ((2 * i + 1) * x * out[i] - i * out[i - 1]) / (i + 1)
