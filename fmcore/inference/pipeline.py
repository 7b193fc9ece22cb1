"""The stages of a sampling call, in order."""

from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Unpack

import numpy as np
import pyarrow as pa

from fmcore_kernels.cpu import philox

from ..backends.base import SolveRequest
from ..backends.cpu_density import FlowDensity
from ..backends.registry import build_backend, resolve_backend
from ..core.arrays import ArrayApiArray, copy_to_host
from ..core.errors import BudgetError, DataError, OptionError, ProblemError
from ..data.draws import EXACT_FIELDS, Draws
from ..data.observations import ObservationBatch
from ..io.containers import TableLike
from ..io.observations import read_observations
from ..io.table import Aliases
from ..model.model import Model
from .ood import OODFilter
from .options import SampleKeywords, SampleOptions, allows_cpu_backend, parse_sample_options

if TYPE_CHECKING:
    from ..simulation.problem import Problem


class InferencePipeline:
    """A model with its backends, each built on first use. Threads and processes can share it.

    `problem` may be a built-in problem's name, which defers importing SciPy.
    """

    def __init__(self, model: Model, problem: "Problem | str | None") -> None:
        self.model, self._problem_source, self._ood_filter = model, problem, OODFilter(model)
        self.get_backend = cache(
            lambda name, device, sampler: build_backend(name, device, model, sampler)
        )
        self.get_density: Callable[..., FlowDensity] = cache(partial(FlowDensity, model))

    def __reduce__(self) -> tuple[object, ...]:
        return InferencePipeline, (self.model, self._problem_source)

    @cached_property
    def problem(self) -> "Problem | None":
        if not isinstance(self._problem_source, str):
            return self._problem_source
        from ..problems import BUILT_IN

        return BUILT_IN[self._problem_source]()

    def require_problem(self, purpose: str) -> "Problem":
        if self.problem is None:
            raise ProblemError(
                f"{purpose} needs the simulator, and model files hold no code: "
                "pass the Problem to `load`, or use --problem file.py:name"
            )
        return self.problem

    def parse_options(self, n: int | None, **keywords: Unpack[SampleKeywords]) -> SampleOptions:
        """A model that failed its diagnostics defaults to exact mode, where that can run."""
        if not self.model.status.passed:
            is_explicit = any(map(keywords.get, ("quality", "steps", "solver", "log_prob")))
            is_on_host = allows_cpu_backend(keywords.get("backend", "auto"), keywords.get("device"))
            if not is_explicit and is_on_host and self.problem and self.problem.has_density:
                keywords["quality"] = "exact"
        return parse_sample_options(self.model, n, **keywords)

    def load_observations(
        self, data: TableLike, aliases: Aliases | None = None, skip_invalid: bool = False
    ) -> ObservationBatch:
        """Read and validate `data`, and apply the OOD detector. A batch is returned as it is."""
        if isinstance(data, ObservationBatch):
            return data
        batch = read_observations(data, self.model.schema, aliases, skip_invalid)
        return self._ood_filter.filter_datasets(batch, skip_invalid)

    def build_request(
        self, options: SampleOptions, batch: ObservationBatch, noise: np.ndarray | None = None
    ) -> SolveRequest:
        keys, parameter_count = _hash_ids(options.seed, batch.ids), self.model.parameter_count
        return SolveRequest(
            batch.encoder_input,
            options.draw_count,
            parameter_count,
            keys,
            options.draw_offset,
            noise,
        )

    def sample(
        self,
        options: SampleOptions,
        batch: ObservationBatch,
        noise: np.ndarray | None = None,
        on_device: bool = False,
    ) -> Draws:
        request = self.build_request(options, batch, noise)
        try:
            if options.method == "exact":
                return self._sample_exact(options, batch, request.keys)
            if options.method == "density":
                theta, log_prob = self.get_density(options.sampler).sample_with_log_prob(request)
                return self.build_draws(
                    options, batch, values=theta.astype(np.float32), log_prob=log_prob
                )
            name, device = resolve_backend(options.backend, options.device)
            backend = self.get_backend(name, device, options.sampler)
            values = backend.sample(request)
            values = values if on_device else copy_to_host(values)
            return self.build_draws(
                options, batch, values=values, backend=name, device=backend.device
            )
        except MemoryError as error:
            raise OptionError(
                f"{len(batch):,} datasets x {options.draw_count:,} draws do not fit in memory; "
                "use `stream` or `sample_to`, or `fmcore sample -o`"
            ) from error

    def build_draws(
        self, options: SampleOptions, batch: ObservationBatch, **fields: ArrayApiArray
    ) -> Draws:
        """Return `Draws` with these `fields`, and the labels of `batch`."""
        return Draws(
            names=self.model.schema.parameter_names,
            ids=batch.ids,
            verdict=self.model.status,
            borderline=batch.ood_flags,
            first=options.draw_offset,
            skipped=batch.skipped,
            **fields,
        )

    def _sample_exact(
        self, options: SampleOptions, batch: ObservationBatch, keys: np.ndarray
    ) -> Draws:
        from . import exact
        from .target import Target

        problem, density = self.require_problem("exact mode"), self.get_density(options.sampler)
        values = np.empty((len(batch), options.draw_count, self.model.parameter_count), np.float32)
        diagnostics: list[list[float]] = []
        failures = {}
        for index, key in enumerate(keys):
            observations = batch.encoder_input.select_datasets(slice(index, index + 1))
            push_forward = partial(density.push_forward, observations)
            target = Target(problem, batch[index], options.max_simulation_count or 0)
            try:
                values[len(diagnostics)], *result = exact.sample_corrected_posterior(
                    push_forward, target, options.draw_count, np.random.default_rng(key)
                )
                diagnostics.append(result)
            except (BudgetError, DataError) as error:
                failures[index] = f"dataset {batch.get_id(index)!r}: exact mode failed: {error}"
                if not options.skip_invalid:
                    raise type(error)(f"{failures[index]}; skip_bad omits it") from error
        fields = dict(zip(EXACT_FIELDS, np.reshape(diagnostics, (-1, 3)).T, strict=True))
        return self.build_draws(
            options, batch.drop_datasets(failures), values=values[: len(diagnostics)], **fields
        )


def _hash_ids(seed: int, ids: pa.Array) -> np.ndarray:
    """Return a noise key for each id. It hashes the text, so 7 and "7" give the same draws."""
    text = ids.cast(pa.string())
    _, offset_buffer, character_buffer = text.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32)[text.offset : text.offset + len(text) + 1]
    return philox.derive_keys(np.uint64(seed), np.frombuffer(character_buffer, np.uint8), offsets)
