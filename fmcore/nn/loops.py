"""A counted loop that runs in Python, and exports as one ONNX Loop."""

from collections.abc import Callable

import torch
from torch import Tensor

type State = tuple[Tensor, ...]


def run_loop(iteration_count: int, body: Callable[..., State], state: State) -> State:
    """Apply `state = body(i, *state)` for each i [1] below `iteration_count`."""
    if torch.onnx.is_in_onnx_export():
        from fmcore_export import tracing

        return tracing.run_loop(iteration_count, body, state)
    for i in torch.arange(iteration_count, device=state[0].device)[:, None]:
        state = body(i, *state)
    return state
