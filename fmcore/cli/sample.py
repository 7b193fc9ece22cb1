"""`fmcore sample`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..core.cluster import connect_client
from ..io.input_files import require_distinct
from .options import (
    Backend,
    Device,
    ModelName,
    ProblemName,
    Quality,
    Scheduler,
    Seed,
    Solver,
    Steps,
    parse_pairs,
)
from .problem_loader import load_problem

if TYPE_CHECKING:
    from ..batch.job import SamplingJob
    from ..data.observations import ObservationBatch


def sample_posterior(
    model: ModelName,
    data: Annotated[str | None, Argument(help="A table file; - for stdin.")] = None,
    n: Annotated[int, Option("-n", "--draws", help="Draws for each dataset.")] = 1000,
    output: Annotated[
        Path | None, Option("-o", "--output", help=".parquet, .csv, .npy or .nc.")
    ] = None,
    seed: Seed = None,
    backend: Backend = "auto",
    device: Device = "auto",
    quality: Quality = None,
    steps: Steps = None,
    solver: Solver = None,
    problem: ProblemName = None,
    budget: Annotated[int | None, Option(help="Exact mode's simulations for a dataset.")] = None,
    column: Annotated[
        list[str] | None, Option(help="NAME=HEADER maps a column; dataset= pools all rows.")
    ] = None,
    skip_bad: Annotated[bool, Option("--skip-bad", help="Omit rejected datasets.")] = False,
    summary: Annotated[bool, Option("--summary", help="Write means, sds and quantiles.")] = False,
    plot: Annotated[Path | None, Option(help="Save a plot of the first dataset.")] = None,
    chunk: Annotated[int | None, Option(help="The most draws in memory at a time.")] = None,
    scheduler: Scheduler = None,
) -> None:
    """Draw from the posterior of each dataset in a table; without -o, print a summary.

    After Ctrl-C or a kill, the same command resumes.
    """
    from ..api.entry_points import load
    from ..batch.job import SamplingJob
    from ..batch.output import write_job
    from ..batch.writers import select_writer
    from ..data.status import format_warnings
    from ..data.summary import count_printed_datasets
    from ..inference.options import SampleKeywords

    posterior = load(model, load_problem(problem))
    aliases = {
        name: header or None for name, header in parse_pairs("--column", "HEADER", column).items()
    }
    if output is not None:
        select_writer(output, summary)
        require_distinct(output, model, data)
    if plot is not None:
        from ..plotting.figure import save_figure, validate_figure_path

        validate_figure_path(plot)
        require_distinct(plot, model, data)
    keywords = SampleKeywords(
        seed=seed,
        backend=backend,
        device=device,
        quality=quality,
        steps=steps,
        solver=solver,
        budget=budget,
        skip_bad=skip_bad,
    )
    with connect_client(scheduler) as client:
        is_summary = summary or output is None
        job = SamplingJob(
            posterior.pipeline,
            data,
            n,
            is_summary=is_summary,
            columns=aliases,
            chunk=chunk,
            client=client,
            **keywords,
        )
        datasets = _print_summary(job) if output is None else write_job(output, job, True)
    messages = [f"Skipped {reason}" for reason in datasets.skipped.values()]
    if output is not None or len(job.observations) > count_printed_datasets(len(posterior.names)):
        messages += format_warnings(
            posterior.verdict, datasets.ood_flags, job.options.method == "exact"
        )
    if output is not None:
        messages.append(f"Wrote {output}: {len(datasets):,} datasets, {n:,} draws each")
    for message in messages:
        print(message, file=sys.stderr)
    if plot is not None:
        save_figure(posterior.plot(datasets, **keywords), plot)


def _print_summary(job: "SamplingJob") -> "ObservationBatch":
    """Print the first datasets' summary. Return all datasets, without those that failed."""
    from ..data.observations import require_any_dataset
    from ..data.summary import count_printed_datasets

    datasets = job.observations
    printed_datasets = datasets.select_datasets(
        slice(0, count_printed_datasets(job.pipeline.model.parameter_count))
    )
    draws, remaining_count = (
        job.pipeline.sample(job.options, printed_datasets),
        len(datasets) - len(printed_datasets),
    )
    datasets = datasets.drop_datasets(printed_datasets.get_skip_reasons_by_index(draws.skipped))
    require_any_dataset(len(datasets), datasets.skipped)
    print(draws.summary())
    if remaining_count:
        print(f"... and {remaining_count:,} more datasets; -o writes them all")
    return datasets
