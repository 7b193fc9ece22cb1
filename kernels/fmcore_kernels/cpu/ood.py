"""Evaluate the OOD detector's set classifier.

Each vector lane holds one observation before mean pooling, and one dataset after it.
"""

import numpy as np
from numpy import float32

from .jit import compile_kernel
from .layers import allocate_tile
from .simd import LANE_COUNT, apply_dense_layer


@compile_kernel
def compute_log_odds(
    input_scaling: np.ndarray,
    input_weight: np.ndarray,
    hidden_weight: np.ndarray,
    pooled_weight: np.ndarray,
    output_weight: np.ndarray,
    observations: np.ndarray,
    offsets: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the log odds of each corruption type to `out` [dataset, corruption type].

    Dataset i is `observations[offsets[i] : offsets[i + 1]]`, which is [observation, column] with
    NaN for missing values. `input_scaling` [2, column] holds each column's location and scale.
    The weights are [out, in]; the last column of `input_weight` and of `pooled_weight` is a bias.
    """
    column_count, width = observations.shape[1], len(hidden_weight)
    features, pooled_features = allocate_tile(2 * column_count + 1), allocate_tile(width + 2)
    activations, embeddings = allocate_tile(width), allocate_tile(width)
    logits, embedding_sum = allocate_tile(len(output_weight)), np.zeros(width, float32)
    for i in range(LANE_COUNT):
        features[-1, i] = pooled_features[-1, i] = 1
    for dataset_start in range(0, len(out), LANE_COUNT):
        dataset_stop, dataset_index = min(dataset_start + LANE_COUNT, len(out)), dataset_start
        for row_start in range(offsets[dataset_start], offsets[dataset_stop], LANE_COUNT):
            active_lane_count = min(LANE_COUNT, offsets[dataset_stop] - row_start)
            for j in range(column_count):
                for i in range(active_lane_count):
                    deviation = observations[row_start + i, j] - input_scaling[0, j]
                    standardized_value = deviation / input_scaling[1, j]
                    features[column_count + j, i] = is_missing = np.isnan(standardized_value)
                    features[j, i] = 0 if is_missing else np.arcsinh(standardized_value)
            apply_dense_layer(activations, input_weight, features, None, None, 0.0, None, None)
            apply_dense_layer(embeddings, hidden_weight, activations, None, None, 0.0, None, None)
            for i in range(active_lane_count):
                for j in range(width):
                    embedding_sum[j] += embeddings[j, i]
                if row_start + i + 1 == offsets[dataset_index + 1]:
                    lane_index = dataset_index - dataset_start
                    observation_count = offsets[dataset_index + 1] - offsets[dataset_index]
                    inverse_count = float32(1 / observation_count)
                    pooled_features[width, lane_index] = inverse_count
                    for j in range(width):
                        pooled_features[j, lane_index] = embedding_sum[j] * inverse_count
                        embedding_sum[j] = 0
                    dataset_index += 1
        apply_dense_layer(activations, pooled_weight, pooled_features, None, None, 0.0, None, None)
        apply_dense_layer(logits, output_weight, activations, None, None, None, None, None)
        for i in range(dataset_start, dataset_stop):
            for j in range(len(output_weight)):
                out[i, j] = logits[j, i - dataset_start] * (offsets[i + 1] - offsets[i])
