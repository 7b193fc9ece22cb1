"""Encode ragged observations into a `Conditioning`. The PyTorch encoder is the reference.

Datasets are processed in batches of LANE_COUNT. Their observations are concatenated along the lanes
of consecutive tiles, one token per lane, so no dataset is padded. After pooling, each lane holds
one dataset. E is the encoder's width, and `layout` defines P, W and K.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from ..layout import FEATURE_LIMIT, HEAD_DIM, LOG_GAIN_LIMIT, Conditioning
from .jit import compile_inline, compile_kernel
from .layers import (
    LinearLayer,
    add_tile,
    allocate_tile,
    allocate_tiles,
    apply_layer_norm,
    apply_linear,
    apply_masked_softmax,
    apply_silu,
    multiply_matrices,
)
from .simd import LANE_COUNT

type LayerStack = tuple[np.ndarray, np.ndarray]  # weights [layer, out, in] and biases [layer, out]


class EncoderWeights(NamedTuple):
    """Hold the encoder's float32 weights. For a layer or a stack, the shape is its weight's."""

    # [5, column]: the symlog threshold, the means of the raw and symlog values, and then their
    # standard deviations
    input_scaling: np.ndarray
    embed_input: LinearLayer  # [E, feature]
    embed_output: LinearLayer  # [E, E]
    # The two attention stacks are empty if every dataset has exactly one observation.
    qkv_proj: LayerStack  # [layer, 3 E, E], with the query rows scaled by 1 / √HEAD_DIM
    out_proj: LayerStack  # [layer, E, E]
    # The last two feed-forward layers apply to the pooled tokens.
    up_proj: LayerStack  # [layer + 2, 2 E, E]
    down_proj: LayerStack  # [layer + 2, E, 2 E]
    gaussian_head: LinearLayer  # [P + P (P + 1) / 2, E]
    # [P + 2, E]: a token's linear constraint (P coefficients and a target) and its log gain. With
    # cross-attention, 2 W more rows give the token's contribution to `state_proj[1]`.
    token_head: LinearLayer
    regression: np.ndarray  # [P, feature]: a linear estimate of `precision_factor` @ mean
    precision_factor: np.ndarray  # [P, P], upper triangular
    modulation_proj: np.ndarray  # [K, E + P]
    # [2, P, 2 W]: the transposed `input_proj`, concatenated with `output_proj`, is
    # state_proj[0] + scale_factorᵀ state_proj[1]
    state_proj: np.ndarray


@compile_kernel
def encode_datasets(
    weights: EncoderWeights,
    observations: np.ndarray,
    offsets: np.ndarray,
    out: Conditioning[np.ndarray],
) -> None:
    """Write the conditioning of each dataset to `out`.

    Dataset i is `observations[offsets[i] : offsets[i + 1]]`, which is [observation, column] with
    NaN for missing values.
    """
    parameter_count, width = len(weights.precision_factor), len(weights.embed_input[1])
    has_attention = len(weights.qkv_proj[0]) > 0
    for batch_start in range(0, len(offsets) - 1, LANE_COUNT):
        row_start = offsets[batch_start]
        token_offsets = offsets[batch_start : batch_start + LANE_COUNT + 1] - row_start
        features, dataset_indices = _build_features(
            observations[row_start : row_start + token_offsets[-1]],
            token_offsets,
            weights.input_scaling,
        )
        tokens, scratch = allocate_tiles(len(features), width), allocate_tiles(2, 2 * width)
        for i in range(len(tokens)):
            apply_linear(scratch[0], weights.embed_input, features[i])
            apply_silu(scratch[0, :width])
            apply_linear(tokens[i], weights.embed_output, scratch[0])
        layer_count = len(weights.up_proj[0]) - 2
        for layer_index in range(layer_count):
            if has_attention:
                qkv_proj = _get_layer(weights.qkv_proj, layer_index)
                out_proj = _get_layer(weights.out_proj, layer_index)
                _apply_attention(tokens, qkv_proj, out_proj, dataset_indices, token_offsets)
            up_proj = _get_layer(weights.up_proj, layer_index)
            down_proj = _get_layer(weights.down_proj, layer_index)
            for i in range(len(tokens)):
                _apply_feed_forward(tokens[i], up_proj, down_proj, scratch)

        pooled_tokens = _pool_tokens(tokens, dataset_indices, token_offsets)
        summary = allocate_tile(width + parameter_count)
        for layer_index in range(layer_count, layer_count + 2):
            up_proj = _get_layer(weights.up_proj, layer_index)
            down_proj = _get_layer(weights.down_proj, layer_index)
            _apply_feed_forward(pooled_tokens, up_proj, down_proj, scratch)
        apply_layer_norm(summary[:width], pooled_tokens, scratch[0])
        gaussian_outputs = allocate_tile(len(weights.gaussian_head[1]))
        whitened_means = allocate_tile(parameter_count)
        apply_linear(gaussian_outputs, weights.gaussian_head, summary)
        pooled_features = _pool_tokens(features, dataset_indices, token_offsets)
        multiply_matrices(whitened_means, weights.regression, pooled_features)
        add_tile(whitened_means, gaussian_outputs[:parameter_count])
        token_outputs = _apply_token_head(tokens, weights.token_head, scratch)
        for i in range(len(token_offsets) - 1):
            dataset_index = batch_start + i
            token_stop = token_offsets[i + 1] if has_attention else 0
            dataset_token_outputs = token_outputs[token_offsets[i] : token_stop]
            mean, scale_factor = out.mean[dataset_index], out.scale_factor[dataset_index]
            _solve_least_squares(
                mean,
                scale_factor,
                gaussian_outputs[parameter_count:, i],
                whitened_means[:, i],
                weights.precision_factor,
                dataset_token_outputs,
            )
            _build_state_projections(
                out.input_proj[dataset_index],
                out.output_proj[dataset_index],
                weights.state_proj,
                scale_factor,
                dataset_token_outputs,
            )
            for j in range(parameter_count):
                summary[width + j, i] = mean[j]
        modulation = allocate_tile(len(weights.modulation_proj))
        multiply_matrices(modulation, weights.modulation_proj, summary)
        _transpose_tile(out.modulation[batch_start : batch_start + LANE_COUNT], modulation)


@compile_inline
def _get_layer(stack: LayerStack, layer_index: int) -> LinearLayer:
    """Return the weight [out, in] and bias [out] of layer `layer_index` in `stack`."""
    return stack[0][layer_index], stack[1][layer_index]


@compile_kernel
def _transpose_tile(out: np.ndarray, tile: np.ndarray) -> None:
    """Fill `out` [lane, unit] from `tile` [unit, lane], which may be larger on either axis."""
    for i in range(len(out)):
        for j in range(out.shape[1]):
            out[i, j] = tile[j, i]


@compile_kernel
def _build_features(
    observations: np.ndarray, token_offsets: np.ndarray, input_scaling: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the features [tile, feature, lane] and dataset indices [tile · lane] of the tokens.

    The features are each column's standardized value, standardized symlog value and missing-value
    indicator, and then log(observation count) − 1.5. Unused lanes have dataset index −1.
    """
    column_count = observations.shape[1]
    tile_count = (len(observations) + LANE_COUNT - 1) // LANE_COUNT
    features = allocate_tiles(tile_count, 3 * column_count + 1)
    dataset_indices = np.full(tile_count * LANE_COUNT, -1, np.int32)
    for dataset_index in range(len(token_offsets) - 1):
        token_start, token_stop = token_offsets[dataset_index], token_offsets[dataset_index + 1]
        centered_log_count = np.log(float32(token_stop - token_start)) - 1.5
        for token_index in range(token_start, token_stop):
            tile_index, lane_index = divmod(token_index, LANE_COUNT)
            dataset_indices[token_index] = dataset_index
            features[tile_index, 3 * column_count, lane_index] = centered_log_count
            for j in range(column_count):
                value = observations[token_index, j]
                if np.isnan(value):
                    features[tile_index, 2 * column_count + j, lane_index] = 1
                    continue
                symlog = np.copysign(np.log(float32(1) + abs(value / input_scaling[0, j])), value)
                for k in range(2):
                    deviation = (symlog if k else value) - input_scaling[1 + k, j]
                    features[tile_index, k * column_count + j, lane_index] = min(
                        max(deviation / input_scaling[3 + k, j], -FEATURE_LIMIT), FEATURE_LIMIT
                    )
    return features, dataset_indices


@compile_kernel
def _apply_feed_forward(
    tokens: np.ndarray, up_proj: LinearLayer, down_proj: LinearLayer, scratch: np.ndarray
) -> None:
    """Add a pre-norm feed-forward layer's output to `tokens` [E, lane].

    `scratch` [2, 2 E, lane] is overwritten.
    """
    residual_branch, activations = scratch[0, : len(tokens)], scratch[1]
    apply_layer_norm(residual_branch, tokens, activations)
    apply_linear(activations, up_proj, residual_branch)
    apply_silu(activations)
    apply_linear(residual_branch, down_proj, activations)
    add_tile(tokens, residual_branch)


@compile_kernel
def _apply_attention(
    tokens: np.ndarray,
    qkv_proj: LinearLayer,
    out_proj: LinearLayer,
    dataset_indices: np.ndarray,
    token_offsets: np.ndarray,
) -> None:
    """Add a pre-norm self-attention layer's output to `tokens` [tile, E, lane].

    The queries of a tile are scored against the keys of every dataset that overlaps the tile, and
    scores between different datasets are masked.
    """
    tile_count, width, _ = tokens.shape
    qkv, scratch = allocate_tiles(tile_count, 3 * width), allocate_tiles(2, width)
    keys = np.empty((width // HEAD_DIM, tile_count * LANE_COUNT, HEAD_DIM), float32)
    for tile_index in range(tile_count):
        apply_layer_norm(scratch[0], tokens[tile_index], scratch[1])
        apply_linear(qkv[tile_index], qkv_proj, scratch[0])
        for head_index in range(len(keys)):
            _transpose_tile(
                keys[head_index, tile_index * LANE_COUNT : (tile_index + 1) * LANE_COUNT],
                qkv[tile_index, width + head_index * HEAD_DIM :],
            )
    for tile_index in range(tile_count):
        query_start = tile_index * LANE_COUNT
        query_stop = min(query_start + LANE_COUNT, token_offsets[-1])
        key_start = token_offsets[dataset_indices[query_start]]
        key_stop = token_offsets[dataset_indices[query_stop - 1] + 1]
        scores = allocate_tile(key_stop - key_start)
        values = np.empty((HEAD_DIM, key_stop - key_start), float32)
        for head_index in range(len(keys)):
            head_offset = head_index * HEAD_DIM
            queries = qkv[tile_index, head_offset:]
            multiply_matrices(scores, keys[head_index, key_start:key_stop], queries)
            apply_masked_softmax(
                scores,
                dataset_indices[key_start:key_stop],
                dataset_indices[query_start:],
                scratch[1],
            )
            for key_tile_index in range(key_start // LANE_COUNT, (key_stop - 1) // LANE_COUNT + 1):
                copy_start = max(key_start, key_tile_index * LANE_COUNT)
                copy_stop = min(key_stop, (key_tile_index + 1) * LANE_COUNT)
                lane_start = copy_start % LANE_COUNT
                for j in range(HEAD_DIM):
                    destination_row = values[j, copy_start - key_start :]
                    source_row = qkv[key_tile_index, 2 * width + head_offset + j, lane_start:]
                    for i in range(copy_stop - copy_start):
                        destination_row[i] = source_row[i]
            multiply_matrices(scratch[0, head_offset:], values, scores)
        apply_linear(scratch[1], out_proj, scratch[0])
        add_tile(tokens[tile_index], scratch[1])


@compile_kernel
def _pool_tokens(
    tokens: np.ndarray, dataset_indices: np.ndarray, token_offsets: np.ndarray
) -> np.ndarray:
    """Return each dataset's mean of `tokens` [tile, unit, lane], as one tile [unit, lane]."""
    means, partial_sums = allocate_tile(tokens.shape[1]), allocate_tile(tokens.shape[1])
    for tile_index in range(len(tokens)):
        pooling_weights = allocate_tile(LANE_COUNT)
        token_stop = min((tile_index + 1) * LANE_COUNT, token_offsets[-1])
        for i, dataset_index in enumerate(dataset_indices[tile_index * LANE_COUNT : token_stop]):
            token_count = token_offsets[dataset_index + 1] - token_offsets[dataset_index]
            pooling_weights[i, dataset_index] = 1 / token_count
        multiply_matrices(partial_sums, tokens[tile_index], pooling_weights)
        add_tile(means, partial_sums)
    return means


@compile_kernel
def _apply_token_head(
    tokens: np.ndarray, token_head: LinearLayer, scratch: np.ndarray
) -> np.ndarray:
    """Return `token_head` of the normalized `tokens` [tile, E, lane], as [token, output].

    `scratch` [2, 2 E, lane] is overwritten.
    """
    token_outputs = np.empty((len(tokens) * LANE_COUNT, len(token_head[1])), float32)
    output_tile = allocate_tile(len(token_head[1]))
    for i in range(len(tokens)):
        apply_layer_norm(scratch[0, : tokens.shape[1]], tokens[i], scratch[1])
        apply_linear(output_tile, token_head, scratch[0])
        _transpose_tile(token_outputs[i * LANE_COUNT : (i + 1) * LANE_COUNT], output_tile)
    return token_outputs


@compile_kernel
def _solve_least_squares(
    mean: np.ndarray,
    scale_factor: np.ndarray,
    packed_triangle: np.ndarray,
    whitened_mean: np.ndarray,
    precision_factor: np.ndarray,
    token_outputs: np.ndarray,
) -> None:
    """Write one dataset's least-squares Gaussian to `mean` [P] and `scale_factor` [P, P].

    The first P constraints are [`precision_factor` | `whitened_mean`], multiplied by the upper
    triangular matrix that `packed_triangle` [P (P + 1) / 2] parameterizes row by row. Each row of
    `token_outputs` [token, output] adds one constraint, which is multiplied by its gain in place.
    The normal equations are solved by Cholesky factorization in float64.
    """
    parameter_count = len(mean)
    target_column = parameter_count
    workspace = np.zeros((parameter_count + 1, parameter_count + 1))
    gram_matrix, row, diagonal_offset = workspace[:parameter_count], workspace[parameter_count], 0
    for row_index in range(parameter_count + len(token_outputs)):
        if row_index < parameter_count:
            gain = np.exp(
                min(max(packed_triangle[diagonal_offset], -LOG_GAIN_LIMIT), LOG_GAIN_LIMIT)
            )
            row[:] = 0
            for k in range(row_index, parameter_count):
                coefficient = (
                    gain
                    if k == row_index
                    else gain
                    * packed_triangle[diagonal_offset + k - row_index]
                    / np.sqrt(parameter_count)
                )
                row[target_column] += coefficient * whitened_mean[k]
                for i in range(k, parameter_count):
                    row[i] += coefficient * precision_factor[k, i]
            diagonal_offset += parameter_count - row_index
        else:
            constraint = token_outputs[row_index - parameter_count]
            gain = 1 + np.exp(min(constraint[target_column + 1], LOG_GAIN_LIMIT))
            for i in range(parameter_count + 1):
                row[i] = constraint[i] = constraint[i] * gain
        for i in range(parameter_count):
            for j in range(np.uint64(i), np.uint64(parameter_count + 1)):
                gram_matrix[i, j] += row[i] * row[j]
    # Compute the upper Cholesky factor, with forward substitution in `target_column`.
    for i in range(parameter_count):
        for k in range(i):
            for j in range(np.uint64(i), np.uint64(parameter_count + 1)):
                gram_matrix[i, j] -= gram_matrix[k, i] * gram_matrix[k, j]
        inverse_pivot = 1 / np.sqrt(gram_matrix[i, i])
        for j in range(i, parameter_count + 1):
            gram_matrix[i, j] *= inverse_pivot
    # Invert the factor, with back substitution in `target_column`, which gives the mean.
    for i in range(parameter_count - 1, -1, -1):
        row[:] = 0
        row[i], row[target_column] = 1, gram_matrix[i, target_column]
        inverse_pivot = 1 / gram_matrix[i, i]
        for k in range(i + 1, parameter_count):
            for j in range(np.uint64(k), np.uint64(parameter_count + 1)):
                row[j] -= gram_matrix[i, k] * gram_matrix[k, j]
        for j in range(parameter_count):
            scale_factor[i, j] = gram_matrix[i, j] = row[j] * inverse_pivot
        mean[i] = gram_matrix[i, target_column] = row[target_column] * inverse_pivot


@compile_kernel
def _build_state_projections(
    input_proj: np.ndarray,
    output_proj: np.ndarray,
    state_proj: np.ndarray,
    scale_factor: np.ndarray,
    token_outputs: np.ndarray,
) -> None:
    """Write one dataset's `input_proj` [W, P] and `output_proj` [P, W].

    `token_outputs` [token, output] must have its gains applied by `_solve_least_squares`.
    """
    parameter_count, width = output_proj.shape
    projections, factor_weights = state_proj[0].copy(), state_proj[1].copy()
    for token_output in token_outputs:
        count_scale = float32(len(token_outputs) ** -0.25)
        contribution = token_output[parameter_count + 2 :]
        for j in range(parameter_count if len(contribution) else 0):
            weight = count_scale * token_output[j]
            for k in range(len(contribution)):
                factor_weights[j, k] += weight * contribution[k]
    for i in range(parameter_count):
        for j in range(i + 1):
            weight = scale_factor[j, i]
            for k in range(2 * width):
                projections[i, k] += weight * factor_weights[j, k]
        output_row = projections[i, width:]
        for k in range(width):
            input_proj[k, i], output_proj[i, k] = projections[i, k], output_row[k]
