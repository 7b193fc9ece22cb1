"""The information gain of one observation, over one or two design columns."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from .figure import create_figure

_LABEL = "expected gain, nats"


class GainMap(NamedTuple):
    """Positions are [design column, point]."""

    names: list[str]
    positions: np.ndarray
    nats: np.ndarray  # [point]
    selected: np.ndarray  # the positions that the search chose
    existing: np.ndarray  # the positions already observed
    is_discrete: bool  # whether the positions come from a list
    is_incremental: bool  # whether the gain adds to other observations


def plot_gain_map(gain_map: GainMap) -> Figure:
    names, positions, nats, selected, existing, is_discrete, is_incremental = gain_map
    with create_figure(7, 5) as figure:
        title = f"The gain from one {'more ' * is_incremental}observation"
        axes = figure.add_subplot(title=title, xlabel=names[0], ylabel=[*names, _LABEL][1])
        if len(names) == 1:
            order = positions[0].argsort()
            x, y = positions[0, order], nats[order]
            axes.plot(x, y, ".-" if is_discrete else "-")
            selected, existing = (
                np.stack([row, np.interp(row, x, y)]) for (row,) in (selected, existing)
            )
        elif is_discrete or not np.ptp(positions, axis=1).all():
            figure.colorbar(axes.scatter(positions[0], positions[1], c=nats, s=150), label=_LABEL)
        else:
            figure.colorbar(
                axes.tricontourf(positions[0], positions[1], nats, levels=20), label=_LABEL
            )
        for points, style, label in (
            (selected, "oC3", "selected jointly"),
            (existing, "sk", "observed"),
        ):
            if points.size:
                axes.plot(
                    *points,
                    style,
                    label=label,
                    markersize=9,
                    markeredgecolor="white",
                    clip_on=False,
                )
        figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
