"""Posterior predictions: curves over one design column, or fields over two.

`grid` maps each design column to its axis, `predictions` each quantity to [draw, point], and
`observations` each column to its observed values.
"""

import numpy as np
from matplotlib.figure import SubFigure

from ..core.arrays import NamedArrays


def plot_curves(
    figure: SubFigure,
    *,
    grid: NamedArrays,
    predictions: NamedArrays,
    observations: NamedArrays,
    true_curves: NamedArrays,
) -> None:
    """`true_curves` maps a quantity to its true curve [point], where that is known."""
    figure.suptitle("Predicted values (median, 50% and 90% bands) and observations")
    ((x_name, x),) = grid.items()
    for index, (name, values) in enumerate(predictions.items(), 1):
        axes = figure.add_subplot(len(predictions), 1, index, xlabel=x_name, ylabel=name)
        quantiles = np.nanquantile(values, [0.05, 0.25, 0.5, 0.75, 0.95], 0)
        for lower_index, upper_index in ((0, 4), (1, 3)):
            axes.fill_between(
                x,
                quantiles[lower_index],
                quantiles[upper_index],
                color="C0",
                alpha=0.25,
                linewidth=0,
            )
        axes.plot(x, quantiles[2], color="C0")
        if name in true_curves:
            axes.plot(x, true_curves[name], "--", color="C3")
        axes.plot(observations[x_name], observations[name], "o", color="black")


def plot_fields(
    figure: SubFigure, *, grid: NamedArrays, predictions: NamedArrays, observations: NamedArrays
) -> None:
    """Plot each quantity's mean beside its sd, and its observations if it has any."""
    (x_name, x), (y_name, y) = grid.items()
    rows = figure.subplots(len(predictions), 2, squeeze=False)
    for row, (name, values) in zip(rows, predictions.items(), strict=True):
        statistics = {"mean": np.nanmean(values, 0), "sd": np.nanstd(values, 0)}
        for axes, (label, field), colormap in zip(
            row, statistics.items(), ("viridis", "magma"), strict=True
        ):
            image = axes.pcolormesh(
                x, y, field.reshape(len(x), -1).T, cmap=colormap, shading="gouraud"
            )
            figure.colorbar(image, ax=axes)
            axes.set(title=f"{name}: {label}", xlabel=x_name, ylabel=y_name)
            if name in observations:
                style = (
                    {"c": observations[name], "norm": image.norm}
                    if label == "mean"
                    else {"c": "none"}
                )
                axes.scatter(
                    observations[x_name], observations[y_name], edgecolors="white", **style
                )
