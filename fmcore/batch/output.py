"""Running a sampling job to a file."""

import shutil
from collections.abc import Iterator

from ..core.errors import OptionError
from ..core.progress import show_progress
from ..data.observations import ObservationBatch, require_any_dataset
from ..io.atomic import require_writable, write_atomically
from ..io.paths import PathLike, normalize_path
from .header import OutputHeader
from .job import Chunk, SamplingJob
from .resume import open_chunk_store
from .writers import select_writer, write_npy_chunks


def write_job(path: PathLike, job: SamplingJob, has_progress_bar: bool) -> ObservationBatch:
    """Write the result of `job` to `path`, and return the datasets that the file holds."""
    writer, target = select_writer(path, job.is_summary), normalize_path(path).resolve()
    model, options, datasets = job.pipeline.model, job.options, job.observations
    if job.on_device:
        raise OptionError("`on_device` does not apply to a file; use `stream`")
    if options.method == "density" and writer is write_npy_chunks:
        raise OptionError(f"{path} has no column for `log_prob`; write .parquet, .csv or .nc")
    require_writable(target)
    min_bytes = (
        4 * len(datasets) * model.parameter_count * (5 if job.is_summary else options.draw_count)
    )
    if min_bytes > (free_bytes := shutil.disk_usage(target.parent).free):
        raise OSError(
            f"{path} needs {min_bytes / 1e9:,.3f} GB or more; {free_bytes / 1e9:,.3f} GB are free"
        )
    with (
        show_progress(has_progress_bar and job.chunk_count > 1) as update_progress,
        open_chunk_store(target, job) as (temporary_directory, get_chunks),
        write_atomically(target, temporary_directory) as file,
    ):

        def iterate_chunks() -> Iterator[Chunk]:
            for finished_count, chunk in enumerate(get_chunks(), 1):
                update_progress("Sampling", finished_count / job.chunk_count)
                yield chunk

        if options.method == "exact" and options.skip_invalid:  # a header states the dataset count
            failures = {
                id_: reason for chunk in iterate_chunks() for id_, reason in chunk.skipped.items()
            }
            datasets = datasets.drop_datasets(datasets.get_skip_reasons_by_index(failures))
            require_any_dataset(len(datasets), datasets.skipped)
        header = OutputHeader(
            datasets, model.schema.parameter_names, options.draw_count, model.status
        )
        writer(file, (chunk for chunk in iterate_chunks() if len(chunk.ids)), header)
    return datasets
