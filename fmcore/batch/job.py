"""A sampling job, divided into chunks that any worker or any run can compute."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Unpack

from ..backends.registry import resolve_backend
from ..core.arguments import validate_integer
from ..core.cluster import map_ordered
from ..core.errors import OptionError
from ..data.draws import Draws
from ..data.observations import ObservationBatch
from ..data.summary import Summary
from ..inference.options import SampleKeywords, SampleOptions
from ..inference.pipeline import InferencePipeline
from ..io.containers import TableLike
from ..io.table import Aliases

if TYPE_CHECKING:
    from distributed import Client

type Chunk = Draws | Summary
_DEFAULT_CHUNK_VALUES = 1 << 22
_MAX_EXACT_DATASETS = 8  # in a chunk; this limits the work that an interruption loses
_MAX_SUMMARY_VALUES = 1 << 28  # of one dataset, since its quantiles need them all at once


class JobKeywords(SampleKeywords, total=False):
    columns: Aliases | None
    chunk: int | None
    client: "Client | None"


class SamplingJob:
    def __init__(
        self,
        pipeline: InferencePipeline,
        data: TableLike,
        n: int | None,
        *,
        is_summary: bool = False,
        on_device: bool = False,
        columns: Aliases | None = None,
        chunk: int | None = None,
        client: "Client | None" = None,
        **keywords: Unpack[SampleKeywords],
    ) -> None:
        if "noise" in keywords:
            raise OptionError("`noise` is for `sample` only; pass `seed` to a stream or a file")
        if on_device and client is not None:
            raise OptionError("`on_device` cannot be used with `client`: the devices are remote")
        self.pipeline, self.is_summary, self._client, self.on_device = (
            pipeline,
            is_summary,
            client,
            on_device,
        )
        self.options, self.is_seeded = (
            pipeline.parse_options(n, **keywords),
            keywords.get("seed") is not None,
        )
        if is_summary and self.options.method == "density":
            raise OptionError("a summary has no column for `log_prob`; write the draws instead")
        if client is None:
            resolve_backend(self.options.backend, self.options.device)
        draw_count, parameter_count = self.options.draw_count, pipeline.model.parameter_count
        if is_summary and draw_count > (limit := _MAX_SUMMARY_VALUES // parameter_count):
            raise OptionError(
                f"a summary takes at most {limit:,} draws a dataset, not {draw_count:,}"
            )
        chunk = (
            _DEFAULT_CHUNK_VALUES // parameter_count
            if chunk is None
            else validate_integer("chunk", chunk, 1, 2**31 - 1)
        )
        is_exact = self.options.method == "exact"
        self.chunk_draw_count = draw_count if is_summary or is_exact else min(chunk, draw_count)
        self.chunk_dataset_count = min(
            max(chunk // draw_count, 1), _MAX_EXACT_DATASETS if is_exact else chunk
        )
        self.observations = pipeline.load_observations(data, columns, self.options.skip_invalid)

    @property
    def chunk_count(self) -> int:
        dataset_chunk_count = -(-len(self.observations) // self.chunk_dataset_count)
        return dataset_chunk_count * -(-self.options.draw_count // self.chunk_draw_count)

    def iterate_tasks(self, start: int = 0) -> Iterator[tuple[SampleOptions, ObservationBatch]]:
        """Yield the options and the datasets of each chunk, from the index `start`."""
        return islice(self._generate_tasks(), start, None)

    def compute_chunks(self, start: int = 0) -> Iterator[Chunk]:
        compute = partial(_compute_chunk, is_summary=self.is_summary, on_device=self.on_device)
        if self._client is None:
            return (compute(self.pipeline, *task) for task in self.iterate_tasks(start))
        return map_ordered(self._client, compute, self.pipeline, self.iterate_tasks(start))

    def stream_draws(self) -> Iterator[Draws]:
        """Yield each chunk. The first also lists the datasets that validation skipped."""
        skipped = self.observations.skipped
        for chunk in self.compute_chunks():
            if isinstance(chunk, Draws):
                yield replace(chunk, skipped=skipped | chunk.skipped)
                skipped = {}

    def _generate_tasks(self) -> Iterator[tuple[SampleOptions, ObservationBatch]]:
        observations, total = replace(self.observations, skipped={}), self.options.draw_count
        for index in range(0, len(observations), self.chunk_dataset_count):
            datasets = observations.select_datasets(slice(index, index + self.chunk_dataset_count))
            for offset in range(0, total, self.chunk_draw_count):
                draw_count = min(self.chunk_draw_count, total - offset)
                yield replace(self.options, draw_count=draw_count, draw_offset=offset), datasets


def _compute_chunk(
    pipeline: InferencePipeline,
    options: SampleOptions,
    batch: ObservationBatch,
    *,
    is_summary: bool,
    on_device: bool,
) -> Chunk:
    draws = pipeline.sample(options, batch, on_device=on_device)
    return draws.summary() if is_summary else draws
