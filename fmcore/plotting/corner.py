"""The corner plot: marginal and pairwise histograms."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import SubFigure


def plot_corner(
    figure: SubFigure,
    *,
    names: Sequence[str],
    theta: np.ndarray,
    indices: Sequence[int],
    truth: np.ndarray | None,
) -> None:
    """Plot the parameters at `indices` of `theta` [draw, parameter], and mark `truth`."""
    subset = f" ({len(indices)} of {len(names)} parameters)" * (len(indices) < len(names))
    figure.suptitle(f"Posterior{subset}{'; red is the truth' * (truth is not None)}")
    grid, limits = figure.add_gridspec(len(indices), len(indices)), list(map(_get_limits, theta.T))
    for row, i in enumerate(indices):
        for column, j in enumerate(indices[: row + 1]):
            axes = figure.add_subplot(grid[row, column])
            is_bottom, is_left = row == len(indices) - 1, column == 0 < row
            if i == j:
                axes.hist(theta[:, i], 40, range=limits[i], histtype="stepfilled")
            else:
                axes.hist2d(
                    theta[:, j], theta[:, i], 30, range=[limits[j], limits[i]], cmap="Blues"
                )
            if truth is not None and i == j:
                axes.axvline(truth[i], color="C3")
            elif truth is not None:
                axes.plot(truth[j], truth[i], "+", color="C3")
            axes.locator_params(nbins=2 if len(indices) > 3 else 5)
            axes.tick_params(labelsize=8, labelbottom=is_bottom, left=i != j, labelleft=is_left)
            axes.set(xlabel=names[j] * is_bottom, ylabel=names[i] * is_left)


def _get_limits(values: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(values, [0.001, 0.999])
    return (low, high) if low < high else (low - 0.5, high + 0.5)
