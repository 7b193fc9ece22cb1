"""Apply transformer layers to a tile [unit, lane], which holds one token or dataset per lane."""

import numpy as np
from numpy import float32, int32

from .jit import compile_inline, compile_kernel
from .simd import LANE_COUNT, apply_dense_layer

type LinearLayer = tuple[np.ndarray, np.ndarray]  # weight [out, in] and bias [out]


@compile_inline
def allocate_tiles(tile_count: int, unit_count: int) -> np.ndarray:
    """Return float32 zeros [tile_count, unit_count, LANE_COUNT]."""
    return np.zeros((tile_count, unit_count, LANE_COUNT), float32)


@compile_inline
def allocate_tile(unit_count: int) -> np.ndarray:
    """Return float32 zeros [unit_count, LANE_COUNT]."""
    return allocate_tiles(1, unit_count)[0]


@compile_kernel
def apply_linear(out: np.ndarray, layer: LinearLayer, inputs: np.ndarray) -> None:
    """Write weight @ `inputs` [in, lane] + bias to `out` [out, lane]."""
    apply_dense_layer(out, layer[0], inputs, None, layer[1], None, None, None)


@compile_kernel
def multiply_matrices(out: np.ndarray, weight: np.ndarray, inputs: np.ndarray) -> None:
    """Write `weight` [out, in] @ `inputs` [in, lane] to `out` [out, lane]."""
    apply_dense_layer(out, weight, inputs, None, None, None, None, None)


@compile_kernel
def add_tile(out: np.ndarray, addend: np.ndarray) -> None:
    """Add `addend` [unit, lane] to `out` [unit, lane] in place."""
    out, addend = out.reshape(-1), addend.reshape(-1)
    for i in range(len(out)):
        out[i] += addend[i]


@compile_kernel
def apply_layer_norm(out: np.ndarray, inputs: np.ndarray, scratch: np.ndarray) -> None:
    """Normalize each lane of `inputs` [unit, lane] into `out`, with no affine parameters.

    The first two rows of the tile `scratch` are overwritten.
    """
    for i in range(LANE_COUNT):
        scratch[0, i] = scratch[1, i] = 0
    _sum_rows(scratch[0], inputs)
    inverse_count = float32(1 / len(inputs))
    for j in range(len(inputs)):
        for i in range(inputs.shape[1]):
            out[j, i] = deviation = inputs[j, i] - scratch[0, i] * inverse_count
            scratch[1, i] += deviation * deviation
    for i in range(inputs.shape[1]):
        scratch[1, i] = float32(1) / np.sqrt(scratch[1, i] * inverse_count + float32(1e-5))
    _scale_rows(out, scratch[1])


@compile_kernel
def apply_silu(x: np.ndarray) -> None:
    """Replace `x` [unit, lane] with x / (1 + exp(−x))."""
    x = x.reshape(-1)
    for i in range(len(x)):
        x[i] /= float32(1) + _compute_exp(-x[i])


@compile_kernel
def apply_masked_softmax(
    scores: np.ndarray,
    key_dataset_indices: np.ndarray,
    query_dataset_indices: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Apply softmax in place over the keys of `scores` [key, lane], with one query per lane.

    A score is masked unless `key_dataset_indices` [key] and `query_dataset_indices` [lane] are
    equal. The first two rows of the tile `scratch` are overwritten.
    """
    max_scores, normalizers = scratch[0], scratch[1]
    for i in range(LANE_COUNT):
        max_scores[i], normalizers[i] = -1e30, 0
    for k in range(len(scores)):
        for i in range(scores.shape[1]):
            is_same_dataset = key_dataset_indices[k] == query_dataset_indices[i]
            scores[k, i] = score = scores[k, i] if is_same_dataset else float32(-1e30)
            max_scores[i] = score if score > max_scores[i] else max_scores[i]
    for k in range(len(scores)):
        for i in range(scores.shape[1]):
            scores[k, i] -= max_scores[i]
    flat_scores = scores.reshape(-1)
    for i in range(len(flat_scores)):
        # Flush small values to zero, because arithmetic on subnormals is slow.
        flat_scores[i] = (
            _compute_exp(flat_scores[i]) if flat_scores[i] > float32(-40) else float32(0)
        )
    _sum_rows(normalizers, scores)
    for i in range(scores.shape[1]):
        normalizers[i] = float32(1) / normalizers[i]
    _scale_rows(scores, normalizers)


@compile_inline
def _sum_rows(out: np.ndarray, rows: np.ndarray) -> None:
    """Add every row of `rows` [unit, lane] to `out` [lane]."""
    for j in range(len(rows)):
        for i in range(rows.shape[1]):
            out[i] += rows[j, i]


@compile_inline
def _scale_rows(rows: np.ndarray, scale: np.ndarray) -> None:
    """Multiply every row of `rows` [unit, lane] by `scale` [lane] in place."""
    for j in range(len(rows)):
        for i in range(rows.shape[1]):
            rows[j, i] *= scale[i]


@compile_inline
def _compute_exp(x: float32) -> float32:
    """Return exp(x) = 2^exponent · exp(r), with x clamped to ±60 and a Taylor series for exp(r).

    A call to libm would prevent vectorization of the calling loop.
    """
    x = float32(-60) if x < float32(-60) else float32(60) if x > float32(60) else x
    exponent = np.floor(x * float32(1 / np.log(2)) + float32(0.5))
    r = x - exponent * float32(np.log(2))
    high_order_terms = float32(1 / 24) + r * (float32(1 / 120) + r * float32(1 / 720))
    exp_r = float32(1) + r * (
        float32(1) + r * (float32(0.5) + r * (float32(1 / 6) + r * high_order_terms))
    )
    return exp_r * int32(int32(int32(exponent) + 127) << 23).view(float32)
