"""`fmcore train`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.cluster import connect_client
from ..io.atomic import require_writable
from ..io.input_files import require_distinct
from ..io.paths import normalize_path
from .options import Device, Scheduler, Seed
from .problem_loader import get_problem_file, load_source


def train_model(
    problem: Annotated[str, Argument(help="A built-in problem's name, or file.py:name.")],
    output: Annotated[Path, Option("-o", "--output", help="The model file.")],
    minutes: Annotated[float | None, Option(help="5 if no budget is given.")] = None,
    steps: Annotated[int | None, Option(help="A budget in gradient steps.")] = None,
    simulations: Annotated[int | None, Option(help="A budget in simulator runs.")] = None,
    seed: Seed = None,
    start: Annotated[str | None, Option(help="A model to use as a warm start.")] = None,
    device: Device = "auto",
    width: Annotated[int | None, Option(help="The encoder's width.")] = None,
    layers: Annotated[int, Option(help="The encoder's depth.")] = 2,
    compile: Annotated[bool, Option("--compile", help="Use torch.compile, for GPUs.")] = False,
    scheduler: Scheduler = None,
) -> None:
    """Train a model. After Ctrl-C or a kill, the same command resumes."""
    from ..api.entry_points import train

    require_writable(output)
    require_distinct(output, get_problem_file(problem))
    checkpoint, source = (
        normalize_path(output).with_name(f"{output.name}.checkpoint"),
        load_source(problem),
    )
    if checkpoint.exists():
        print(f"Resuming from {checkpoint}", file=sys.stderr)
    with connect_client(scheduler) as client:
        posterior = train(
            source,
            minutes,
            steps=steps,
            simulations=simulations,
            seed=seed,
            checkpoint=checkpoint,
            start=start,
            device=device,
            width=width,
            layers=layers,
            compile=compile,
            client=client,
        )
        posterior.save(output)
    checkpoint.unlink()
    print(f"Wrote {output}", file=sys.stderr)
