"""Training the OOD detector, and setting its thresholds."""

from collections.abc import Iterator
from itertools import count

import numpy as np
import torch
from torch.nn import functional as F

from ..backends.cpu_ood import OODDetector
from ..core.arrays import NamedArrays
from ..data.ragged import EncoderInput
from ..data.schema import Schema
from ..data.simulations import SimulationBatch, SimulationDataset
from ..model.config import CORRUPTION_TYPES, OOD_LAYERS, get_ood_shapes
from ..nn.ood import compute_log_odds
from ..nn.velocity import init_weight
from .budget import Stage

_FLAG_RATE, _REJECTION_RATE = 1.5e-3, 1e-9  # the targets, on in-distribution datasets
_MAX_TAIL_SIZE = 100
_MIN_TEST_SIZE = 500  # datasets to set the thresholds from; with fewer there is no detector
_TAIL_SCALE_MARGIN = 2.8  # on `seir`, the tail at 10⁻⁷ is over twice as long as the fitted one
_IN_DISTRIBUTION_WEIGHT = 4.0  # relative to a corrupted dataset


def train_ood_detector(
    schema: Schema, batches: Iterator[SimulationBatch], stage: Stage, test_set: SimulationDataset
) -> NamedArrays:
    """Train on `batches`, and set the thresholds from `test_set`."""
    if not schema.get_role_mask("observed").any() or len(test_set) < _MIN_TEST_SIZE:
        return {}
    rng, shapes = np.random.default_rng(0), get_ood_shapes(len(schema.columns))
    test_input = EncoderInput(schema.subtract_offsets(test_set.rows), test_set.offsets)
    scaling = _fit_scaling(test_input.rows)
    layers = {
        name: init_weight(*shapes[name], input_axis=0).requires_grad_() for name in OOD_LAYERS
    }
    weights = layers | {"input_scaling": torch.from_numpy(scaling)}
    optimizer = torch.optim.Adam(layers.values(), fused=True)
    for step in count():
        if (progress := stage.get_progress(step)) == 1:
            break
        rows = next(batches).rows
        corrupted_rows, corruption_types = _corrupt_datasets(rows, schema, scaling[1], rng)
        observations = torch.from_numpy(
            schema.subtract_offsets(np.concatenate([rows, corrupted_rows]))
        )
        clean_odds, corrupted_odds = compute_log_odds(weights, observations).chunk(2)
        detection_loss = _IN_DISTRIBUTION_WEIGHT * F.softplus(clean_odds.amax(1)) + F.softplus(
            -corrupted_odds.amax(1)
        )
        classification_loss = F.cross_entropy(corrupted_odds, torch.from_numpy(corruption_types))
        optimizer.param_groups[0]["lr"] = 0.02 * min((step + 1) / 20, 1 - progress)
        optimizer.zero_grad()
        (detection_loss.mean() + 0.1 * classification_loss).backward()
        torch.nn.utils.clip_grad_norm_(layers.values(), 1.0)
        optimizer.step()
    arrays = {name: weight.detach().numpy() for name, weight in weights.items()}
    return arrays | {
        "thresholds": _fit_thresholds(OODDetector(arrays).compute_log_odds(test_input).max(1))
    }


def _fit_scaling(rows: np.ndarray) -> np.ndarray:
    """Return a robust location and scale, [2, column]."""
    rows = np.where(np.isnan(rows).all(0), 0, rows)
    median = np.nanmedian(rows, 0)
    quartile, maximum = np.nanquantile(abs(rows - median), [0.75, 1], 0)
    return np.array(
        [median, np.where(quartile > 0, quartile, np.where(maximum > 0, maximum, 1))], np.float32
    )


def _corrupt_datasets(
    rows: np.ndarray, schema: Schema, scale: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return each dataset with one of `CORRUPTION_TYPES` applied, and the index of that type."""
    (dataset_count, _, column_count), is_output = rows.shape, schema.get_role_mask("observed")
    # A swapped context would vary between rows, which validation already rejects.
    swappable_columns = np.flatnonzero(~schema.get_role_mask("context"))
    types = rng.integers(int(len(swappable_columns) == 1), len(CORRUPTION_TYPES), (dataset_count,))
    left, right = rng.permuted(np.tile(swappable_columns, (dataset_count, 1)), axis=1)[:, [0, -1]].T
    order, datasets = np.tile(np.arange(column_count), (dataset_count, 1)), np.arange(dataset_count)
    order[datasets, left], order[datasets, right] = right, left
    shape = dataset_count, 1, 1
    single_output = np.arange(column_count) == rng.choice(np.flatnonzero(is_output), shape)
    mask = np.where(rng.random(shape) < 0.5, single_output, is_output)
    magnitude, sign = rng.uniform(0.2, 1.5, shape), rng.choice([-1, 1], shape)
    shuffled_rows = rng.permuted(rows, axis=0)
    corruptions = (
        np.take_along_axis(rows, order[:, None], 2),
        np.where(mask, rows * 10 ** (sign * magnitude), rows),
        rows + mask * scale * sign * magnitude,
        np.where(mask & ~np.isnan(rows + shuffled_rows), shuffled_rows, rows),
        rows + mask * scale * magnitude * rng.standard_normal(rows.shape),
    )
    return np.choose(types[:, None, None], corruptions), types


def _fit_thresholds(log_odds: np.ndarray) -> np.ndarray:
    """The rejection threshold is extrapolated along an exponential fit to the sample's tail."""
    tail_size = min(len(log_odds) // 20, _MAX_TAIL_SIZE)
    tail = np.sort(log_odds)[-tail_size - 1 :]
    scale = _TAIL_SCALE_MARGIN * max((tail[1:] - tail[0]).mean(), 0.5)
    reject_threshold = tail[0] + scale * np.log(tail_size / len(log_odds) / _REJECTION_RATE)
    flag_threshold = np.quantile(log_odds, 1 - _FLAG_RATE, method="higher")
    return np.array([max(flag_threshold, 1), max(reject_threshold, 2 * tail[-1])], np.float32)
