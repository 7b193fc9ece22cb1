"""The names, example inputs and network calls of both stored and standalone graphs."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor
from torch.func import functional_call

from fmcore_export.tracing import export_to_onnx
from fmcore_kernels.layout import Conditioning, SolverParameters, get_conditioning_shapes

from ..core.mappings import strip_prefix
from ..model.stored_names import encode_graph_name, encode_graph_names
from ..nn.interfaces import Encoder
from ..nn.ode import solve_ode
from ..nn.velocity import build_conditioning

type NamedTensors = dict[str, Tensor]
# Example lengths of the dynamic axes. They differ, so that the tracer does not equate them.
DATASET_COUNT, OBSERVATION_COUNT, DRAW_COUNT = 3, 5, 7
DYNAMIC_AXES = {
    "observations": {0: "dataset", 1: "reading"},
    **{name: {0: "dataset"} for name in Conditioning._fields},
    **{name: {0: "dataset", 1: "draw"} for name in ("noise", "state")},
}


def trace_graph(
    function: Callable[[NamedTensors], tuple[Tensor, ...]],
    inputs: NamedTensors,
    output_names: Sequence[str],
    dynamic_axes: Mapping[str, Mapping[int, str]],
) -> bytes:
    """Export `function`. It sees Python names, and the graph gets the stored ones."""
    return export_to_onnx(
        lambda tensors: function(dict(zip(inputs, tensors.values(), strict=True))),
        encode_graph_names(inputs),
        list(map(encode_graph_name, output_names)),
        encode_graph_names({name: axes for name, axes in dynamic_axes.items() if name in inputs}),
    )


def encode_observations(
    encoder: Encoder, tensors: NamedTensors, observations: Tensor
) -> Conditioning[Tensor]:
    """Run `encoder` with the weights in `tensors`, named as `Model.get_conditioning_weights`."""
    encoding = functional_call(encoder, strip_prefix("encoder", tensors), (observations,))
    return build_conditioning(strip_prefix("velocity", tensors), encoding)


def solve_from_tensors(tensors: NamedTensors, conditioning: Conditioning[Tensor]) -> Tensor:
    parameters = SolverParameters(*(tensors[name] for name in SolverParameters._fields))
    return solve_ode(parameters, conditioning, tensors["noise"])


def build_example_conditioning(
    parameter_count: int, width: int, modulation_size: int
) -> NamedTensors:
    shapes = get_conditioning_shapes(parameter_count, width, modulation_size)
    return {name: torch.zeros(DATASET_COUNT, *shape) for name, shape in shapes._asdict().items()}
