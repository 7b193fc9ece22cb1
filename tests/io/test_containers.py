import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
import xarray

import fmcore
from tests.io.sample_table import COLUMNS, FRAME, assert_matches_frame
from tests.support.memory import trace_peak_bytes

OBJECT_IDS = {
    "uuid": [uuid.UUID(int=1), uuid.UUID(int=2)],
    "period": list(pd.period_range("2024-01", periods=2, freq="M")),
    "interval": list(pd.interval_range(0, 2)),
}


@pytest.mark.parametrize("ids", OBJECT_IDS.values(), ids=OBJECT_IDS)
@pytest.mark.parametrize(
    "build_container",
    [dict, pd.DataFrame, lambda columns: pa.table(pd.DataFrame(columns))],
    ids=["dict", "pandas", "arrow"],
)
def test_object_ids_become_text(read_seir, ids, build_container):
    table = build_container(COLUMNS | {"dataset": [ids[0], ids[0], ids[1], ids[1]]})
    assert_matches_frame(read_seir(table), map(str, ids))


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["7", "007"])])
def test_polars_categorical_ids_are_read(read_seir, dtype):
    assert_matches_frame(read_seir(pl.from_pandas(FRAME).cast({"dataset": dtype})))


def test_xarray_dataset_is_read(read_seir):
    dataset = FRAME.set_index(["t", "dataset"]).to_xarray()
    unused_variable = xarray.DataArray([1, 2, 3], dims="other")
    assert_matches_frame(read_seir(dataset.assign(unused=unused_variable)))


def test_bfloat16_tensors_are_read(read_seir):
    tensors = {name: torch.tensor(values, dtype=torch.bfloat16) for name, values in COLUMNS.items()}
    assert_matches_frame(read_seir(tensors | {"dataset": FRAME["dataset"]}))


def test_structured_array_is_read(read_seir):
    assert_matches_frame(read_seir(FRAME.to_records(index=False)))


@pytest.mark.parametrize(
    "consume_ids",
    [
        lambda seir, ids: seir.sample({"dataset": ids, "t": 2, "I": 5, "R": 3}, 1).to_xarray(),
        lambda _, ids: fmcore.Simulations({"dataset": list(ids), "a": np.arange(10_000.0)}),
    ],
    ids=["sample", "simulations"],
)
def test_single_long_id_adds_no_memory_per_row(seir, consume_ids):
    """A NumPy string array would pad every id to the length of the longest."""

    def measure_peak_bytes(first_id):
        ids = (first_id, *map(str, range(9999)))
        return trace_peak_bytes(lambda: consume_ids(seir, ids))[1]

    measure_peak_bytes("warm-up")
    assert measure_peak_bytes("x" * 1000) < 1.2 * measure_peak_bytes("x")
