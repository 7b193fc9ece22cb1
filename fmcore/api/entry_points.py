"""`load` and `train`, which return a `Posterior`."""

import sys
from typing import TYPE_CHECKING

from ..backends.registry import resolve_torch_device
from ..core.arguments import parse_device, resolve_seed
from ..core.errors import OptionError, ProblemError
from ..core.progress import show_progress
from ..io.paths import PathLike
from ..model.file_format import list_pretrained_models, read_model
from .posterior import Posterior

if TYPE_CHECKING:
    from distributed import Client

    from ..simulation.problem import Problem
    from ..simulation.stored import Simulations


def load(model: PathLike, problem: "Problem | None" = None) -> Posterior:
    """Open a pretrained model by its name, or a model file by its path.

    Model files hold no code, so exact mode and predictive plots need the user's `problem` again.
    If its prior, noise or simulator is not the trained one, sampling defaults to exact mode.
    """
    loaded_model = read_model(model)
    if problem is None:
        return Posterior(loaded_model, str(model) if model in list_pretrained_models() else None)
    from ..diagnostics.problem_comparison import bind_problem

    return Posterior(bind_problem(loaded_model, problem), problem)


def train(
    problem: "Problem | Simulations",
    minutes: float | None = None,
    *,
    steps: int | None = None,
    simulations: int | None = None,
    seed: int | None = None,
    checkpoint: PathLike | None = None,
    start: Posterior | PathLike | None = None,
    device: str = "auto",
    width: int | None = None,
    layers: int = 2,
    compile: bool = False,
    client: "Client | None" = None,
    progress: bool = True,
) -> Posterior:
    """Train the posterior of a problem, or of stored simulations.

    Args:
        minutes: The time budget; 5 if no budget is given.
        steps: The gradient steps of the flow. Distillation adds a third as many.
        simulations: The budget of simulator runs. Training stops when it starts to overfit them.
        seed: With `steps` or `simulations` and no `minutes`, a seed repeats a run on one machine.
        checkpoint: A file for the run's state. If it exists, the run resumes from it.
        start: A model of the same problem, as a warm start. It keeps its size.
        device: "cpu", "cuda", "cuda:1", or "auto" for a GPU if there is a usable one.
        width, layers: The encoder's size. Runs of an hour or more gain from 96 and 4.
        compile: Pass the loss through `torch.compile`. It takes minutes, and is meant for GPUs.
        client: A Dask client, whose workers then run the simulator.
        progress: Show a progress bar, and print the final diagnostics.
    """
    from ..simulation.problem import Problem
    from ..simulation.stored import Simulations
    from ..training.architecture import select_architecture
    from ..training.budget import Budget
    from ..training.pipeline import TrainingRun

    if not isinstance(problem, Problem | Simulations):
        raise ProblemError(f"train takes a Problem or Simulations, not {type(problem).__name__}")
    if simulations is not None and isinstance(problem, Simulations):
        raise OptionError("`simulations` limits a simulator; stored simulations are all used")
    architecture = select_architecture(problem.schema, width, layers)
    warm_start = (
        None if start is None else (start if isinstance(start, Posterior) else load(start)).model
    )
    with show_progress(progress) as update_progress:
        run = TrainingRun(
            source=problem,
            budget=Budget(minutes, steps, simulations),
            architecture=architecture._replace(encoder=warm_start.encoder_config)
            if warm_start
            else architecture,
            seed=None if seed is None else resolve_seed(seed),
            checkpoint_path=checkpoint,
            warm_start=warm_start,
            device=resolve_torch_device(parse_device(device)),
            is_compiled=compile,
            client=client,
            show_progress=update_progress,
        )
        model, report = run.train_model()
    if progress:
        print(model.training_record, report or model.status, sep="\n", file=sys.stderr)
    return Posterior(model, run.problem)
