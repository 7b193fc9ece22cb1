"""Posterior draws, and their conversion to tables."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ..core.arrays import ArrayApiArray, NamedArrays, copy_to_host
from ..core.formatting import format_html_block
from .observations import SkippedDatasets
from .status import DiagnosticStatus, format_warnings
from .summary import Summary, compute_statistics, count_printed_datasets

if TYPE_CHECKING:
    import pandas as pd
    import xarray

EXACT_FIELDS = ("ess", "log_evidence", "log_evidence_error")


@dataclass(frozen=True, eq=False, repr=False)
class Draws:
    """Draws from the posterior of each dataset, in parameter units."""

    values: ArrayApiArray  # float32 [dataset, draw, parameter]; a tensor with `on_device`
    names: tuple[str, ...]
    ids: pa.Array
    verdict: DiagnosticStatus
    borderline: np.ndarray  # [dataset]: the OOD flags
    backend: str = "cpu"
    device: str = "cpu"  # for the ONNX backend, the active execution provider
    first: int = 0  # the index of the first draw, in one chunk of a stream
    skipped: SkippedDatasets = field(default_factory=dict)
    log_prob: np.ndarray | None = None  # [dataset, draw], on request
    ess: np.ndarray | None = None  # these three are [dataset], in exact mode
    log_evidence: np.ndarray | None = None
    log_evidence_error: np.ndarray | None = None

    @cached_property
    def datasets(self) -> list[Hashable]:
        """The ids, in order of first appearance."""
        return self.ids.to_pylist()

    def __getitem__(self, name: str) -> ArrayApiArray:
        """Return one parameter, as [dataset, draw]."""
        if name not in self.names:
            raise KeyError(f"{name!r} is not among the parameters {', '.join(self.names)}")
        return self.values[..., self.names.index(name)]

    def __repr__(self) -> str:
        dataset_count, draw_count, _ = self.values.shape
        warnings = format_warnings(self.verdict, self.borderline, self.ess is not None)
        shape = f"{dataset_count:,} datasets x {draw_count:,} draws of {', '.join(self.names)}"
        return f"<Draws: {'. '.join([shape, *(warning.rstrip('.') for warning in warnings)])}>"

    def _repr_html_(self) -> str:
        printed_count = count_printed_datasets(len(self.names))
        fields = {
            name: getattr(self, name)[:printed_count] for name in ("ids", *self._dataset_fields)
        }
        printed_draws = replace(self, values=self.values[:printed_count, :100_000], **fields)
        return format_html_block(f"{self!r}\n{printed_draws.summary()!r}")

    @property
    def _dataset_fields(self) -> tuple[str, ...]:
        return ("borderline",) if self.ess is None else (*EXACT_FIELDS, "borderline")

    def summary(self) -> Summary:
        statistics = compute_statistics(copy_to_host(self.values))
        for name in self._dataset_fields:
            statistics[name] = getattr(self, name)[:, None].repeat(len(self.names), 1)
        return Summary(self.ids, self.names, statistics, self.verdict, self.skipped)

    def get_variables(self) -> NamedArrays:
        """Return each parameter, and `log_prob` if present, as [dataset, draw] on the host."""
        variables = dict(zip(self.names, copy_to_host(self.values).transpose(2, 0, 1), strict=True))
        if self.log_prob is not None:
            variables[get_unused_name("log_prob", self.names)] = self.log_prob
        return variables

    def to_arrow(self) -> pa.Table:
        """Return one row for each draw: `dataset`, `draw`, the parameters and `borderline`."""
        dataset_count, draw_count, _ = self.values.shape
        return pa.table(
            {
                "dataset": self.ids.take(np.arange(dataset_count).repeat(draw_count)),
                "draw": np.tile(np.arange(self.first, self.first + draw_count), dataset_count),
                **{name: values.ravel() for name, values in self.get_variables().items()},
                get_unused_name("borderline", self.names): self.borderline.repeat(draw_count),
            }
        )

    def to_pandas(self) -> "pd.DataFrame":
        return self.to_arrow().to_pandas()

    def to_xarray(self) -> "xarray.Dataset":
        """Return a Dataset in ArviZ's layout: each parameter as [chain, draw, dataset]."""
        import xarray

        axes = ("chain", "draw", "dataset")
        return xarray.Dataset(
            {name: (axes, values.T[None]) for name, values in self.get_variables().items()},
            {
                "chain": [0],
                "draw": self.first + np.arange(self.values.shape[1]),
                "dataset": self.ids.to_numpy(zero_copy_only=False),
                get_unused_name("borderline", self.names): ("dataset", self.borderline),
            },
        )


def get_unused_name(name: str, parameter_names: tuple[str, ...]) -> str:
    """Return `name`, with underscores appended while a parameter has that name."""
    return get_unused_name(f"{name}_", parameter_names) if name in parameter_names else name
