"""The classifier two-sample test (Lopez-Paz and Oquab, 2017), for many datasets at once."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

_WIDTH = 64
_BATCH_SIZE = 256
_NEIGHBOR_COUNT = 9


def compute_c2st(
    reference: np.ndarray, draws: np.ndarray, seed: int = 0, step_count: int = 500
) -> np.ndarray:
    """Return an MLP's accuracy [dataset] at separating two samples [dataset, draw, parameter].

    0.5 means identical and 1 disjoint. Both are whitened by `reference`, so that an error across a
    narrow ridge counts as much as one along it. The accuracy is from two-fold cross-validation.
    """
    draw_count = min(reference.shape[1], draws.shape[1])
    points = torch.tensor(
        np.concatenate([reference[:, :draw_count], draws[:, :draw_count]], 1), dtype=torch.float64
    )
    points -= points[:, :draw_count].mean(1, keepdim=True)
    points /= points[:, :draw_count].std(1, keepdim=True).clamp(min=1e-300)
    covariance = points[:, :draw_count].mT @ points[
        :, :draw_count
    ] / draw_count + 1e-10 * torch.eye(points.shape[2])
    factor = torch.linalg.cholesky(covariance)
    whitened = torch.linalg.solve_triangular(factor, points.mT, upper=False).mT.nan_to_num(50)

    generator = torch.Generator().manual_seed(seed)
    order = torch.randperm(2 * draw_count, generator=generator)
    x = whitened[:, order].clamp(-50, 50).float().reshape(2 * len(whitened), draw_count, -1)
    labels = (order >= draw_count).float().view(2, draw_count).repeat(len(whitened), 1)

    def init_parameter(row_count: int, input_size: int, output_size: int) -> Tensor:
        uniform = torch.rand(len(x), row_count, output_size, generator=generator)
        return ((uniform * 2 - 1) / input_size**0.5).requires_grad_()

    layers = [
        (init_parameter(sizes[0], *sizes), init_parameter(1, *sizes))
        for sizes in pairwise([x.shape[2], _WIDTH, _WIDTH, 1])
    ]

    def compute_logits(h: Tensor) -> Tensor:
        for depth, (weight, bias) in enumerate(layers):
            h = torch.baddbmm(bias, h.relu() if depth else h, weight)
        return h[..., 0]

    optimizer = torch.optim.Adam([tensor for layer in layers for tensor in layer], 3e-3, fused=True)
    with torch.enable_grad():
        for _ in range(step_count):
            rows = torch.randint(draw_count, (_BATCH_SIZE,), generator=generator)
            optimizer.zero_grad()
            F.binary_cross_entropy_with_logits(
                compute_logits(x[:, rows]), labels[:, rows]
            ).backward()
            optimizer.step()
    test_folds = torch.arange(len(x)) ^ 1
    with torch.no_grad():
        is_correct = (compute_logits(x[test_folds]) > 0) == labels[test_folds].bool()
    return is_correct.float().view(len(whitened), -1).mean(1).numpy()


def compute_knn_c2st(reference: Tensor, draws: Tensor) -> Tensor:
    """Return the same accuracy for a nearest-neighbor classifier, on whitened samples.

    It detects narrow, curved manifolds that the briefly trained MLP misses.
    """
    scores = []
    for pair in zip(reference, draws, strict=True):
        points = torch.cat(pair)
        labels = torch.arange(len(points), device=points.device) >= len(pair[0])
        distances = torch.cdist(points, points).fill_diagonal_(torch.inf)
        neighbors = distances.topk(_NEIGHBOR_COUNT, largest=False).indices
        scores.append(((labels[neighbors].sum(1) > _NEIGHBOR_COUNT // 2) == labels).float().mean())
    return torch.stack(scores)
