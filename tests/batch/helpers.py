"""Reading the results of a sampling job, and recording the chunks that it computes."""

import numpy as np
import pandas as pd
import xarray

from fmcore.inference.pipeline import InferencePipeline


def concatenate_chunks(chunks, shape):
    """Return the values of all `chunks` as one array of `shape` [dataset, draw, parameter]."""
    return np.concatenate([chunk.values.ravel() for chunk in chunks]).reshape(shape)


def read_output(path):
    """Return the file at `path` as a frame with one row for each draw."""
    if path.suffix == ".nc":
        dataset = xarray.load_dataset(path, group="posterior")
        return dataset.to_dataframe(["chain", "dataset", "draw"]).reset_index()
    return pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)


def record_computed_chunks(monkeypatch):
    """Return a list that receives the first dataset id of each chunk that is then computed."""
    first_ids, original_sample = [], InferencePipeline.sample

    def record_and_sample(pipeline, options, batch, **keywords):
        first_ids.append(batch.get_id(0))
        return original_sample(pipeline, options, batch, **keywords)

    monkeypatch.setattr(InferencePipeline, "sample", record_and_sample)
    return first_ids
