import os

import numba
import pytest
import torch
from threadpoolctl import threadpool_limits

from ..records import record_result

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # a benchmark imports the runtime itself


def pytest_addoption(parser):
    parser.addoption("--threads", type=int, default=1)


@pytest.fixture(autouse=True)
def thread_count(request):
    count = request.config.getoption("--threads")
    numba.set_num_threads(count)
    torch.set_num_threads(count)
    with threadpool_limits(count):
        yield count


@pytest.fixture
def record_timing(benchmark, request, thread_count):
    """Time `function`, record `get_metrics(median seconds)`, and return the function's result."""

    def record_timing(function, get_metrics, round_count=7, has_warmup=True):
        result = benchmark.pedantic(function, rounds=round_count, warmup_rounds=int(has_warmup))
        stats = benchmark.stats.stats
        entry = {"seconds": stats.median, "range": [stats.min, stats.max], "threads": thread_count}
        topic = request.module.__name__.rpartition("test_")[2]
        record_result(
            topic, request.node.name.removeprefix("test_"), entry | get_metrics(stats.median)
        )
        return result

    return record_timing
