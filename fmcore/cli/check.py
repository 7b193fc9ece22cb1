"""`fmcore check`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ..io.input_files import require_distinct
from .options import ModelName
from .problem_loader import get_problem_file, load_source

_FAILED_EXIT_STATUS = 3  # 1 is an error, and 2 a usage error


def check_model(
    model: ModelName,
    output: Annotated[Path, Option("-o", "--output", help="The report.")] = Path(
        "fmcore-check.html"
    ),
    problem: Annotated[
        str | None, Option(help="file.py:name of its Problem, or of held-out Simulations.")
    ] = None,
    datasets: Annotated[int, Option(help="Simulations to test on.")] = 2000,
    exact: Annotated[int, Option(help="Exact posteriors to compare with.")] = 8,
    seed: int = 0,
) -> None:
    """Test a model on simulations. The exit status is 0 if it passes, and 3 if it fails.

    A failure, or a pass that clears one, is stored in the model file.
    """
    from ..api.entry_points import load
    from ..model.file_format import list_pretrained_models
    from ..simulation.stored import Simulations

    require_distinct(output, model, problem and get_problem_file(problem))
    source = None if problem is None else load_source(problem)
    posterior, simulations = (
        (load(model), source) if isinstance(source, Simulations) else (load(model, source), None)
    )
    previous = posterior.verdict
    report = posterior.check(
        simulations,
        datasets=datasets,
        exact=exact,
        seed=seed,
        report=output,
        title=Path(model).name,
    )
    print(report)
    if report.verdict != (status := posterior.verdict):
        print(f"The stored verdict is unchanged. {status}")
    print(f"Wrote {output}", file=sys.stderr)
    if (
        status != previous
        and not (previous.passed and status.passed)
        and model not in list_pretrained_models()
    ):
        posterior.save(model)
        print(f"Stored this verdict in {model}", file=sys.stderr)
    raise typer.Exit(0 if status.passed else _FAILED_EXIT_STATUS)
