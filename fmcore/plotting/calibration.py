"""The plots of a diagnostic report. Each has one subplot for each key of its argument."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..core.arrays import NamedArrays
from .figure import create_figure


def plot_rank_histograms(ranks: NamedArrays) -> Figure:
    with _create_grid(ranks) as (figure, subplots):
        for axes, values in zip(subplots, ranks.values(), strict=True):
            axes.hist(values, 10, range=(0, 1), density=True, rwidth=0.92)
            tolerance = 3 * (9 / len(values)) ** 0.5
            axes.axhspan(1 - tolerance, 1 + tolerance, color="black", alpha=0.15, linewidth=0)
            axes.set(xlabel="rank of the truth", ylim=0)
    return figure


def plot_rank_cdfs(ranks: NamedArrays, tolerances: list[float]) -> Figure:
    with _create_grid(ranks, row_height=3.5) as (figure, subplots):
        for axes, values, tolerance in zip(subplots, ranks.values(), tolerances, strict=True):
            x = np.array([0.0, 1.0])
            axes.fill_between(
                x, x - tolerance, x + tolerance, color="black", alpha=0.15, linewidth=0
            )
            axes.ecdf(values)
            axes.set(
                xlabel="nominal probability", ylabel="empirical coverage", xlim=(0, 1), ylim=(0, 1)
            )
    return figure


def plot_recovery(estimates: NamedArrays) -> Figure:
    """Each of `estimates` is [4, dataset]: the truth, then the 5%, 50% and 95% quantiles."""
    with _create_grid(estimates) as (figure, subplots):
        for axes, (truth, low, median, high) in zip(subplots, estimates.values(), strict=True):
            axes.errorbar(truth, median, [median - low, high - median], fmt=".", lw=0.4)
            axes.plot(np.sort(truth), np.sort(truth), color="black", linewidth=1)
            axes.set(xlabel="truth", ylabel="estimate")
    return figure


def plot_marginal_comparison(draws: NamedArrays) -> Figure:
    """Each of `draws` is [2, draw]: the exact posterior's, then the model's."""
    with _create_grid(draws) as (figure, subplots):
        for axes, pair in zip(subplots, draws.values(), strict=True):
            edges = np.histogram_bin_edges(pair, 25).tolist()
            axes.hist(pair[0], edges, color="0.8", label="exact")
            axes.hist(pair[1], edges, histtype="step", linewidth=1.5, label="model")
            axes.set(yticks=[])
        subplots[0].legend(fontsize=8)
    return figure


@contextmanager
def _create_grid(
    titles: Collection[str], row_height: float = 2.3
) -> Iterator[tuple[Figure, list[Axes]]]:
    column_count = min(len(titles), 3 if len(titles) in (5, 6, 9) else 4)
    row_count = -(-len(titles) // column_count)
    with create_figure(min(4 * column_count, 10), row_height * row_count) as figure:
        yield (
            figure,
            [
                figure.add_subplot(row_count, column_count, index, title=title)
                for index, title in enumerate(titles, 1)
            ],
        )
