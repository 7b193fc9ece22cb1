"""`fmcore export`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from ..io.input_files import require_distinct
from .options import ModelName, Quality, Solver, Steps


def export_model(
    model: ModelName,
    output: Annotated[Path, Option("-o", "--output", help="The ONNX file.")],
    part: Annotated[str, Option(help="sampler, encoder or velocity.")] = "sampler",
    quality: Quality = None,
    steps: Steps = None,
    solver: Solver = None,
) -> None:
    """Write a model as one ONNX file that needs only ONNX Runtime."""
    from ..api.entry_points import load

    require_distinct(output, model)
    load(model).export_onnx(output, part=part, quality=quality, steps=steps, solver=solver)
    print(f"Wrote {output}", file=sys.stderr)
