"""Trace a PyTorch function into one self-contained ONNX graph."""

import logging
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import cast

import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass, DeduplicateHashedInitializersPass
from torch import Tensor

_OPSET_VERSION = 20

type TensorTuple = tuple[Tensor, ...]


def export_to_onnx(
    function: Callable[[dict[str, Tensor]], TensorTuple],
    example_inputs: Mapping[str, Tensor],
    output_names: Sequence[str],
    dynamic_axes: Mapping[str, Mapping[int, str]],
) -> bytes:
    """Trace `function` on `example_inputs` and return the serialized ONNX model.

    `dynamic_axes` maps an input's name to the indices and names of its variable-length axes. Pass
    weights as inputs and bind them with `bind_constants`, so that the graph holds no copy of them.
    """
    for name, axes in dynamic_axes.items():
        # torch silently exports an axis of length 0 or 1 as static.
        if any(example_inputs[name].shape[axis] < 2 for axis in axes):
            raise ValueError(
                f"example_inputs[{name!r}] must have a length of 2 or more on the dynamic axes "
                f"{list(axes)}; got shape {list(example_inputs[name].shape)}"
            )

    class FunctionModule(torch.nn.Module):
        def forward(self, tensors: list[Tensor]) -> TensorTuple:
            return function(dict(zip(example_inputs, tensors, strict=True)))

    logger = logging.getLogger("torch.onnx")
    previous_level = logger.level
    try:
        # The exporter's warnings concern its internals and are not actionable.
        logger.setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            export_result = torch.onnx.export(
                FunctionModule().eval(),
                ([tensor.detach().clone() for tensor in example_inputs.values()],),
                input_names=list(example_inputs),
                output_names=list(output_names),
                dynamic_shapes=([dict(dynamic_axes.get(name, {})) for name in example_inputs],),
                opset_version=_OPSET_VERSION,
                dynamo=True,
                external_data=False,
                verbose=False,
            )
    finally:
        logger.setLevel(previous_level)
    onnx_program = cast("torch.onnx.ONNXProgram", export_result)  # never None with dynamo=True
    DeduplicateHashedInitializersPass()(onnx_program.model)
    ClearMetadataAndDocStringPass()(onnx_program.model)  # the metadata holds local source paths
    return onnx_program.model_proto.SerializeToString()


def run_loop(
    iteration_count: int, body: Callable[..., TensorTuple], initial_state: TensorTuple
) -> TensorTuple:
    """Iterate `state = body(i, *state)` for i in `range(iteration_count)`, as one ONNX Loop.

    The index i is an int64 tensor of shape [1]. Return the final state.
    """
    stop_index = torch.full((), iteration_count)

    def should_continue(i: Tensor, *_: Tensor) -> Tensor:
        return i < stop_index

    def run_iteration(i: Tensor, *state: Tensor) -> TensorTuple:
        return i + 1, *(_copy_contiguous(tensor) for tensor in body(i[None], *state))

    loop_inputs = torch.zeros((), dtype=torch.int64), *map(_copy_contiguous, initial_state)
    return tuple(torch.while_loop(should_continue, run_iteration, loop_inputs)[1:])


def _copy_contiguous(tensor: Tensor) -> Tensor:
    """Return a copy of `tensor` with canonical strides.

    `torch.while_loop` compares strides even on axes of length 1, which `contiguous` does not reset.
    """
    return tensor.clone(memory_format=torch.contiguous_format)
