"""The flow's trajectories from noise to the posterior."""

import numpy as np
from matplotlib.figure import SubFigure

from ..core.arrays import NamedArrays


def plot_trajectories(figure: SubFigure, *, times: np.ndarray, trajectories: NamedArrays) -> None:
    """Plot each parameter's `trajectories` [time, draw]."""
    figure.suptitle("Trajectories from the encoder's Gaussian to the posterior")
    column_count = min(len(trajectories), 2)
    for index, (name, values) in enumerate(trajectories.items(), 1):
        axes = figure.add_subplot(-(-len(trajectories) // column_count), column_count, index)
        axes.plot(times, values, color="C0", alpha=0.3, linewidth=0.7)
        axes.set(xlabel="flow time", ylabel=name, xlim=(0, 1))
