"""Summary statistics of posterior draws."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from ..core.arrays import NamedArrays
from ..core.formatting import format_table
from .observations import SkippedDatasets
from .status import DiagnosticStatus, format_warnings

if TYPE_CHECKING:
    import pandas as pd

_QUANTILES = {"q05": 0.05, "median": 0.5, "q95": 0.95}
_MAX_PRINTED_ROWS = 60


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """`mean`, `sd`, `q05`, `median`, `q95` and `borderline`; exact mode adds its diagnostics."""

    ids: pa.Array
    names: tuple[str, ...]
    statistics: NamedArrays
    verdict: DiagnosticStatus
    skipped: SkippedDatasets = field(default_factory=dict)

    def __getitem__(self, statistic: str) -> np.ndarray:
        """Return one statistic, as [dataset, parameter]."""
        return self.statistics[statistic]

    def to_arrow(self) -> pa.Table:
        """Return a table with one row for each dataset and parameter."""
        datasets, parameters = np.indices((len(self.ids), len(self.names))).reshape(2, -1)
        labels = {
            "dataset": self.ids.take(datasets),
            "parameter": pa.array(self.names).take(parameters),
        }
        return pa.table(labels | {name: values.ravel() for name, values in self.statistics.items()})

    def to_pandas(self) -> "pd.DataFrame":
        return self.to_arrow().to_pandas()

    def __repr__(self) -> str:
        table, printed_count = self.to_arrow(), count_printed_datasets(len(self.names))
        if not (ood_flags := self["borderline"][:, 0]).any():
            table = table.drop_columns("borderline")
        records = table[: printed_count * len(self.names)].to_pylist()
        rows = [[_format_cell(value, row["sd"]) for value in row.values()] for row in records]
        lines = [format_table([table.column_names, *rows])]
        if len(self.ids) > printed_count:
            lines.append(f"... and {len(self.ids) - printed_count:,} more datasets")
        return "\n".join(lines + format_warnings(self.verdict, ood_flags, "ess" in self.statistics))


def compute_statistics(draws: np.ndarray) -> NamedArrays:
    """Return each statistic [dataset, parameter] of `draws` [dataset, draw, parameter]."""
    values, draw_count = draws.transpose(0, 2, 1).copy(), draws.shape[1]
    sd = values.std(2, float, ddof=1) if draw_count > 1 else np.full(values.shape[:2], np.nan)
    statistics = {"mean": values.mean(2, float), "sd": sd}
    values.sort()  # vectorized, and so several times faster than `np.quantile`
    for name, level in _QUANTILES.items():
        index, weight = int(level * (draw_count - 1)), np.float64(level * (draw_count - 1) % 1)
        lower, upper = values[..., index], values[..., min(index + 1, draw_count - 1)]
        statistics[name] = (1 - weight) * lower + weight * upper
    return statistics


def count_printed_datasets(parameter_count: int) -> int:
    return max(_MAX_PRINTED_ROWS // parameter_count, 1)


def _format_cell(value: object, sd: float) -> str:
    if not isinstance(value, float):
        text = str(value)
        return text if text.isprintable() else repr(text)
    # Enough digits to resolve the sd, however far from zero the parameter is.
    extra_digits = np.log10(abs(value) / sd) if 0 < sd < abs(value) else 0
    return f"{value:.{3 + min(int(extra_digits), 6)}g}"
