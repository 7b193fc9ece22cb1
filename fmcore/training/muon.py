"""Muon (Jordan et al., 2024): momentum, orthogonalized by Newton-Schulz iterations.

torch.optim.Muon iterates in bfloat16, which most CPUs emulate slowly, and one matrix at a time.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

DEFAULT_WEIGHT_DECAY = 0.01
_MOMENTUM = 0.9
_MAX_ADAM_DIM = 16  # vectors, and matrices with a dimension this small, get Adam


class Muon:
    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self.parameters = list(parameters)
        self._matrix_groups: dict[tuple[int, ...], list[Tensor]] = defaultdict(list)
        self._adam_parameters: list[Tensor] = []
        for parameter in self.parameters:
            if parameter.ndim > 1 and min(parameter.shape[-2:]) > _MAX_ADAM_DIM:
                self._matrix_groups[parameter.shape[-2:]].append(parameter)
            else:
                self._adam_parameters.append(parameter)
        self.state = {  # checkpoints store these keys
            f"momentum.{index}": torch.zeros_like(_stack_matrices(group))
            for index, group in enumerate(self._matrix_groups.values())
        }
        flat_parameters = torch.cat([parameter.flatten() for parameter in self._adam_parameters])
        self.state |= {name: torch.zeros_like(flat_parameters) for name in ("mean", "square")}
        self.state |= {"count": flat_parameters.new_zeros(()), "norm": flat_parameters.new_ones(())}

    @torch.no_grad()
    def step(
        self,
        gradients: Sequence[Tensor],
        learning_rate: float,
        weight_decay: float = DEFAULT_WEIGHT_DECAY,
    ) -> None:
        """Nothing here synchronizes with the host, so a CUDA graph can capture it."""
        norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(list(gradients))))
        # One batch of outliers must neither dominate the momentum nor fill it with NaN.
        clip_factor = (2 * self.state["norm"] / norm).nan_to_num(0).clamp(max=1)
        self.state["norm"].lerp_((norm * clip_factor).nan_to_num(0), 0.05)
        gradient_by_parameter = dict(zip(self.parameters, gradients, strict=True))

        for index, group in enumerate(self._matrix_groups.values()):
            gradient = _stack_matrices([gradient_by_parameter[parameter] for parameter in group])
            gradient = (gradient * clip_factor).nan_to_num_(0, 0, 0)
            momentum = self.state[f"momentum.{index}"].lerp_(gradient, 1 - _MOMENTUM)
            update = _orthogonalize_matrices(gradient.lerp(momentum, _MOMENTUM))
            # Scaled to Adam's typical update, so that one learning rate serves both.
            update = update * (0.2 * max(update.shape[1:]) ** 0.5) + weight_decay * _stack_matrices(
                group
            )
            _subtract_update(group, update * learning_rate)

        gradient = torch.cat(
            [gradient_by_parameter[parameter].flatten() for parameter in self._adam_parameters]
        )
        gradient = (gradient * clip_factor).nan_to_num_(0, 0, 0)
        first_moment = self.state["mean"].lerp_(gradient, 0.1)
        second_moment = self.state["square"].lerp_(gradient.square(), 0.01)
        step_count = self.state["count"].add_(1)
        update = (
            first_moment
            / (1 - 0.9**step_count)
            / ((second_moment / (1 - 0.99**step_count)).sqrt() + 1e-10)
        )
        _subtract_update(self._adam_parameters, update * (learning_rate / 2))


def _stack_matrices(tensors: list[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().reshape(-1, *tensor.shape[-2:]) for tensor in tensors])


def _subtract_update(parameters: list[Tensor], update: Tensor) -> None:
    parts = update.flatten().split([parameter.numel() for parameter in parameters])
    torch._foreach_sub_(parameters, list(map(Tensor.view_as, parts, parameters)))


def _orthogonalize_matrices(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalize_matrices(matrices.mT).mT
    x = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        x = torch.baddbmm(x, polynomial, x, beta=3.4445)
    return x
