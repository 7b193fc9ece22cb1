"""`fmcore design`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from ..io.atomic import require_writable, write_atomically
from ..io.input_files import require_distinct
from ..io.paths import validate_suffix
from .options import ModelName, ProblemName, Seed, parse_pairs
from .problem_loader import load_problem


def choose_design(
    model: ModelName,
    readings: Annotated[int, Option(help="How many observations to choose.")],
    given: Annotated[str | None, Option(help="A table of the existing observations.")] = None,
    within: Annotated[list[str] | None, Option(help="NAME=VALUE or NAME=LOW:HIGH.")] = None,
    candidates: Annotated[str | None, Option(help="A table of designs to choose from.")] = None,
    parameter: Annotated[
        list[str] | None, Option(help="Minimize this parameter's variance instead.")
    ] = None,
    output: Annotated[Path | None, Option("-o", "--output", help="The design, as .csv.")] = None,
    plot: Annotated[Path, Option(help="The plot of the gain.")] = Path("fmcore-design.png"),
    problem: ProblemName = None,
    effort: Annotated[float, Option(help="Scales the simulations used.")] = 1.0,
    seed: Seed = None,
    quality: Annotated[str | None, Option(help="standard, for a model that failed.")] = None,
) -> None:
    """Choose the next observations that maximize the expected information gain."""
    from ..api.entry_points import load
    from ..design.gain_map import has_gain_map
    from ..io.csv_output import write_csv
    from ..plotting.figure import save_figure, validate_figure_path

    validate_figure_path(plot)
    if output is not None:
        validate_suffix(output, (".csv",))
        require_writable(output)
        require_distinct(output, model, given, candidates)
    bounds = {
        name: text.split(":") for name, text in parse_pairs("--within", "VALUE", within).items()
    }
    result = load(model, load_problem(problem)).design(
        readings,
        given,
        within=bounds,
        candidates=candidates,
        parameters=parameter,
        effort=effort,
        seed=seed,
        quality=quality,
    )
    print(result)
    if output is not None:
        with write_atomically(output) as file:
            write_csv(file, result.to_arrow())
    if has_gain_map(result.space):
        save_figure(result.plot(), plot)
        print(f"Wrote {plot}", file=sys.stderr)
