"""The Gaussian whose log density is −‖A z − b‖² / 2, for `constraints` = [A b].

`constraints` is [dataset, row, P + 1]. Both functions return the mean and an upper triangular
scale factor, such that z = mean + scale_factor x for x ~ N(0, I).
"""

import torch
from torch import Tensor

from .loops import run_loop


def solve_least_squares(constraints: Tensor) -> tuple[Tensor, Tensor]:
    """Solve `constraints` by Cholesky, or in an export by Gram-Schmidt: ONNX cannot factorize."""
    solve = solve_gram_schmidt if torch.onnx.is_in_onnx_export() else solve_cholesky
    return solve(constraints)


def solve_cholesky(constraints: Tensor) -> tuple[Tensor, Tensor]:
    """Solve `constraints` by Cholesky factorization, which has the faster backward pass."""
    # The normal equations square the condition number, which exceeds the precision of float32.
    gram = constraints.double().mT @ constraints.double()
    lower = torch.linalg.cholesky_ex(gram[:, :-1, :-1]).L
    identity = torch.eye(lower.shape[1], dtype=lower.dtype, device=lower.device)
    inverse = torch.linalg.solve_triangular(lower, identity, upper=False)
    return (inverse.mT @ (inverse @ gram[:, :-1, -1:]))[..., 0].float(), inverse.mT.float()


def solve_gram_schmidt(constraints: Tensor) -> tuple[Tensor, Tensor]:
    """Solve `constraints` by Gram-Schmidt orthogonalization, in float32.

    The column operations that orthogonalize [A b] are also applied to an identity matrix, which
    accumulates the scale factor and the mean.
    """
    parameter_count = constraints.shape[2] - 1
    indices = torch.arange(parameter_count + 1, device=constraints.device)
    identity = (indices[:, None] == indices[:parameter_count]).float()
    identity = identity.expand(constraints.shape[0], -1, -1)

    def eliminate_column(j: Tensor, columns: Tensor, transform: Tensor) -> tuple[Tensor, Tensor]:
        pivot = columns.index_select(1, j)
        products = columns @ pivot.mT
        multipliers = products * (indices > j)[:, None] / products.index_select(1, j)
        return columns - multipliers * pivot, transform - multipliers * transform.index_select(1, j)

    state = constraints.mT.contiguous(), identity.contiguous()
    columns, transform = run_loop(parameter_count, eliminate_column, state)
    orthogonal = columns[:, :parameter_count]
    norms = (orthogonal * orthogonal).sum(2, keepdim=True).sqrt()
    mean = -transform[:, parameter_count, :, None]
    factor = (transform[:, :parameter_count] / norms).mT
    # One refinement step brings an ill-conditioned mean to the precision of float32.
    A, b = constraints[..., :parameter_count], constraints[..., parameter_count:]
    return (mean + factor @ ((A @ factor).mT @ (b - A @ mean)))[..., 0], factor
