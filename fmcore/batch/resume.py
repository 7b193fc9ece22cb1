"""Finished chunks of a job, kept beside its output until that is complete."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..core.errors import ModelError
from ..data.draws import EXACT_FIELDS
from ..data.summary import Summary
from ..io.archive import ArchiveFormat
from ..io.checksum import StoredRepr, compute_checksum
from ..model.file_format import encode_arrays
from .job import Chunk, SamplingJob

_CHUNK_FORMAT = ArchiveFormat("fmcore piece", (1,))


@contextmanager
def open_chunk_store(
    output: Path, job: SamplingJob
) -> Iterator[tuple[Path, Callable[[], Iterable[Chunk]]]]:
    """Yield a directory for temporary files, and a function that gives the chunks of `job`.

    Each chunk is computed once, however often that function is called or the job is run.
    """
    if job.chunk_count == 1:
        yield output.parent, cache(lambda: list(job.compute_chunks()))
        return
    directory, fingerprint = (
        output.with_name(f".{output.name[:100]}.pieces"),
        _compute_fingerprint(job),
    )
    directory.mkdir(0o700, exist_ok=True)
    for path in directory.iterdir():  # another job's chunks, and partial files
        if not path.name.startswith(fingerprint):
            path.unlink()
    try:
        yield directory, partial(_iterate_chunks, directory / fingerprint, job)
    except BaseException:
        if not any(directory.iterdir()):
            directory.rmdir()
        raise
    shutil.rmtree(directory)


def _iterate_chunks(prefix: Path, job: SamplingJob) -> Iterator[Chunk]:
    stored_count, model = 0, job.pipeline.model
    for options, batch in job.iterate_tasks():
        try:
            _, arrays, metadata = _CHUNK_FORMAT.read_file(f"{prefix}.{stored_count}")
        except ModelError:  # missing or corrupt, so it is computed again
            break
        if (failures := dict(metadata.get("failures", ()))) and not options.skip_invalid:
            break
        job.options = replace(job.options, seed=metadata["seed"])  # an unseeded job chose its own
        batch, stored_count = batch.drop_datasets(failures), stored_count + 1
        if job.is_summary:
            statistics = {name: arrays[name] for name in metadata["order"]}
            yield Summary(
                batch.ids, model.schema.parameter_names, statistics, model.status, batch.skipped
            )
        else:
            yield job.pipeline.build_draws(options, batch, **arrays)
    remaining_chunks = zip(
        job.iterate_tasks(stored_count), job.compute_chunks(stored_count), strict=True
    )
    for index, ((_, batch), chunk) in enumerate(remaining_chunks, stored_count):
        if isinstance(chunk, Summary):
            arrays = chunk.statistics
        else:
            fields = {name: getattr(chunk, name) for name in ("values", "log_prob", *EXACT_FIELDS)}
            arrays = {name: array for name, array in fields.items() if array is not None}
        failure_pairs = list(batch.get_skip_reasons_by_index(chunk.skipped).items())
        metadata = {"seed": job.options.seed, "order": list(arrays), "failures": failure_pairs}
        _CHUNK_FORMAT.write_file(f"{prefix}.{index}", arrays, metadata)
        yield chunk


def _compute_fingerprint(job: SamplingJob) -> str:
    """Return a hash that is equal for jobs with the same chunks. Format 1 fixes its names."""
    options, batch, sampler = job.options, job.observations, job.options.sampler
    arrays = encode_arrays(job.pipeline.model) | {"rows": batch.rows, "starts": batch.offsets}
    if options.method == "exact" and (problem := job.pipeline.problem):
        theta, rows = problem.forward_model.probe_batch
        arrays["problem"] = np.append(problem.likelihood.log_prob(theta, rows[0]), theta)
    request = StoredRepr(
        "Request",
        n=options.draw_count,
        seed=options.seed if job.is_seeded else -1,
        backend=options.backend,
        sampler=StoredRepr(
            "Sampler", network=sampler.network, steps=sampler.step_count, solver=sampler.solver
        ),
        budget=options.max_simulation_count,
        density=options.method == "density",
        first=0,
    )
    ids = batch.ids.cast(pa.string()).to_pylist()
    return compute_checksum(
        arrays, repr((request, job.is_summary, job.chunk_dataset_count, job.chunk_draw_count, ids))
    )
