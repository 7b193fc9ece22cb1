"""An output file's metadata, which a writer needs before the first chunk."""

import json
from dataclasses import dataclass

import pyarrow as pa

from ..data.observations import ObservationBatch
from ..data.status import DiagnosticStatus


@dataclass(frozen=True)
class OutputHeader:
    datasets: ObservationBatch
    parameter_names: tuple[str, ...]
    draw_count: int
    status: DiagnosticStatus

    def build_metadata(self) -> dict[str, str]:
        flagged_ids = self.datasets.ids.filter(self.datasets.ood_flags).cast(pa.string())
        return {"verdict": str(self.status), "borderline": json.dumps(flagged_ids.to_pylist())}
