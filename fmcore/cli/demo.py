"""`fmcore demo`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Option

from .options import Backend

_TRUTH = (0.4, 0.3, 0.3, 0.1, 0.15, 0.6)
_OBSERVATION_COUNT = 8
_DRAW_COUNT = 100_000


def run_demo(
    output: Annotated[Path, Option("-o", "--output", help="The plot.")] = Path("fmcore-demo.png"),
    backend: Backend = "auto",
    seed: Annotated[int, Option(min=0, help="For the observation noise and the draws.")] = 0,
) -> None:
    """Infer a simulated outbreak, and save a plot of the posterior."""
    import numpy as np

    from ..api.entry_points import load
    from ..plotting.figure import save_figure, validate_figure_path
    from ..problems import seir

    validate_figure_path(output)
    posterior = load("seir")
    rows = seir().forward_model.simulate_design(
        np.array([_TRUTH]),
        np.linspace(1, 3, _OBSERVATION_COUNT)[:, None],
        np.random.default_rng(seed),
    )
    data = dict(zip(posterior.columns, rows[0].T, strict=True))
    print(f"An outbreak in 100 people, observed at {_OBSERVATION_COUNT} times with noise.\n")

    posterior.sample(data, _DRAW_COUNT, backend=backend)  # the first call compiles the kernel
    start = time.perf_counter()
    draws = posterior.sample(data, _DRAW_COUNT, seed=seed, backend=backend)
    seconds = time.perf_counter() - start

    summary = draws.summary()
    print(f"{'':10}{'truth':>7}{'estimate':>10}   90% interval")
    for index, name in enumerate(draws.names):
        mean, low, high = (summary[statistic][0, index] for statistic in ("mean", "q05", "q95"))
        print(f"{name:10}{_TRUTH[index]:7.2f}{mean:10.2f}   {low:.2f} to {high:.2f}")
    print(
        f"\n{_DRAW_COUNT:,} draws in {1000 * seconds:.0f} ms: {_DRAW_COUNT / seconds:,.0f} draws/s "
        f"(backend {draws.backend})"
    )
    save_figure(posterior.plot(data, truth=_TRUTH, seed=seed, backend=backend), output)
    print(f"Wrote {output}")
