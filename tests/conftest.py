import os

import pytest
import torch
from hypothesis import settings

import fmcore

from .support.references import DATA_DIRECTORY

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import onnxruntime directly
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

torch.set_num_threads(1)  # pytest-xdist runs two workers

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """Schedule the slowest file first, to balance the load of the xdist workers."""
    items.sort(key=lambda item: item.path.parts[-2:] != ("training", "test_pipeline.py"))


@pytest.fixture(scope="session")
def data_directory():
    return DATA_DIRECTORY


@pytest.fixture(scope="session")
def seir():
    return fmcore.load("seir")


@pytest.fixture(scope="session")
def darcy():
    return fmcore.load("darcy")


@pytest.fixture
def seir_observations():
    """Two small datasets."""
    return {
        "dataset": ["a", "a", "b", "b", "b"],
        "t": [1.25, 2.5, 1.0, 2.0, 3.0],
        "I": [2.5, 14.25, 1.5, 30.5, 28.0],
        "R": [0.5, 9.75, -0.25, 27.0, 55.5],
    }
