"""Monotone tables that map a standard normal z to each parameter's marginal prior.

Row i of a table [parameter, knot] holds the parameter's value at each z of Z_GRID. Training inverts
the same interpolation that sampling applies, so a table's resolution causes no bias.
"""

import numpy as np

from fmcore_kernels.layout import KNOT_COUNT, KNOTS_PER_UNIT, Z_MAX

Z_GRID = np.linspace(-Z_MAX, Z_MAX, KNOT_COUNT)
_NORMAL_CDF_WEIGHT = 0.35  # in a linearized table
_MAX_VALUE = float(np.finfo(np.float32).max) / 4  # differences between knots must not overflow


def make_monotone(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Return a row that is non-decreasing, finite, and strictly inside (low, high) as float32."""
    is_finite = np.isfinite(values)
    values = np.maximum.accumulate(np.interp(Z_GRID, Z_GRID[is_finite], values[is_finite]))
    low32, high32 = np.clip([low, high], -_MAX_VALUE, _MAX_VALUE).astype(np.float32)
    return np.clip(values, np.nextafter(low32, high32), np.nextafter(high32, low32))


def linearize_uniform_rows(table: np.ndarray) -> np.ndarray:
    """Return `table` with the rows of uniform and log-uniform priors made nearly linear.

    The normal CDF would curve a linear ridge between two such parameters, which the encoder's
    Gaussian cannot represent. Part of that curve is kept, to smooth the support boundaries.
    """
    from scipy.special import ndtr

    cdf, is_central = ndtr(Z_GRID), abs(Z_GRID) < 2.5
    z = (1 - _NORMAL_CDF_WEIGHT) * np.sqrt(12) * (cdf - 0.5) + _NORMAL_CDF_WEIGHT * Z_GRID

    def is_uniform(values: np.ndarray) -> bool:
        return bool(np.ptp(values) > 0 and np.corrcoef(values, cdf[is_central])[0, 1] > 0.9995)

    def linearize_row(row: np.ndarray) -> np.ndarray:
        values = row[is_central]
        is_uniform_or_log_uniform = is_uniform(values) or (
            values[0] > 0 and is_uniform(np.log(values))
        )
        return np.interp(Z_GRID, z, row) if is_uniform_or_log_uniform else row

    return np.stack([linearize_row(row) for row in table])


def fit_quantile_row(sample: np.ndarray, low: float, high: float) -> np.ndarray:
    """Return a row from the quantiles of `sample`, extrapolated as far as the bounds."""
    from scipy.interpolate import PchipInterpolator
    from scipy.special import ndtr, ndtri

    # Few knots, each with 20 values beyond it: sampling error would make the map rough.
    z_max = -ndtri(min(20 / len(sample), 0.2))
    z = np.linspace(-z_max, z_max, 2 * int(np.ceil(1.5 * z_max)) + 1)
    quantiles = np.quantile(sample, ndtr(z))
    values = PchipInterpolator(z, quantiles)(Z_GRID.clip(-z_max, z_max))
    tail_length = 0.3 - ndtri(0.5 / len(sample)) - z_max
    for sign, outer_quantile, inner_quantile, extreme, bound in (
        (-1, quantiles[0], quantiles[1], sample.min(), low),
        (1, quantiles[-1], quantiles[-2], sample.max(), high),
    ):
        # The tail is quadratic where needed to reach the most extreme value at a likely z.
        slope, z_excess = (
            abs(outer_quantile - inner_quantile) / (z[1] - z[0]),
            np.maximum(sign * Z_GRID - z_max, 0),
        )
        curvature = max(abs(extreme - outer_quantile) - slope * tail_length, 0) / tail_length**2
        excess, margin = slope * z_excess + curvature * z_excess**2, abs(bound - outer_quantile)
        if margin > 0 and extreme == bound:  # a point mass that lies beyond the outer knot
            z_range = max(-ndtri(np.mean(sample == bound)) - z_max, 0.05)
            values = np.where(
                z_excess < z_range, values + sign * margin * z_excess / z_range, bound
            )
        elif margin > 0:
            values += sign * (excess if np.isinf(margin) else -margin * np.expm1(-excess / margin))
    row = make_monotone(values, low, high)
    for bound in {low, high} & {sample.min(), sample.max()}:  # a point mass stays on its bound
        row[np.isclose(values, bound, 1e-12, 1e-30)] = bound
    return row


def map_to_normal(table: np.ndarray, theta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return z for `theta` [batch, parameter].

    A value that the table repeats is a point mass, and gets a random z in its interval.
    """
    from scipy.special import ndtr, ndtri

    z = np.empty(theta.shape)
    for index, row in enumerate(table):
        values = theta[:, index].clip(row[0], row[-1])
        z[:, index] = np.interp(values, row, Z_GRID)
        # Interpolation gives the last knot of such an interval.
        last_knots = np.rint((z[:, index] + Z_MAX) * KNOTS_PER_UNIT).astype(int)
        is_atom = (last_knots > 0) & (row[last_knots] == values) & (row[last_knots - 1] == values)
        if is_atom.any():
            first_knots = row.searchsorted(values[is_atom])
            cdf = rng.uniform(ndtr(Z_GRID[first_knots]), ndtr(Z_GRID[last_knots[is_atom]]))
            z[is_atom, index] = ndtri(cdf).clip(-Z_MAX, Z_MAX)
    return z


def map_from_normal(table: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return theta for `z` [..., parameter], and log |det ∂theta / ∂z| as [...]."""
    position = (np.nan_to_num(z).clip(-Z_MAX, Z_MAX) + Z_MAX) * KNOTS_PER_UNIT
    knots, rows = np.minimum(position.astype(int), KNOT_COUNT - 2), np.arange(len(table))
    increments = np.diff(table)[rows, knots]
    theta = table[rows, knots] + (position - knots) * increments
    with np.errstate(divide="ignore"):
        return theta, np.log(increments * KNOTS_PER_UNIT).sum(-1)


def compute_normal_log_prob(x: np.ndarray) -> np.ndarray:
    """Return log N(x; 0, I) over the last axis."""
    return -(np.square(x, dtype=float) + np.log(2 * np.pi)).sum(-1) / 2
