"""Benchmark results as JSON, in bench/results."""

import json
import os
import platform
from datetime import date
from pathlib import Path

import numpy as np

RESULTS_DIRECTORY = Path(__file__).parent / "results"


def read_results(topic):
    path = RESULTS_DIRECTORY / f"{topic}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def record_result(topic, name, metrics):
    """Replace the entry `name` of `topic`.json, and print it."""
    import torch

    instruction_set = torch.backends.cpu.get_cpu_capability()
    entry = _convert_to_json(metrics) | {
        "date": str(date.today()),
        "machine": f"{platform.machine()} with {instruction_set}, {os.cpu_count()} cores",
    }
    entries = read_results(topic) | {name: entry}
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    (RESULTS_DIRECTORY / f"{topic}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(name, json.dumps(entry), flush=True)


def get_training_metrics(posterior):
    import torch

    record, sampler = posterior.model.training_record, posterior.model.samplers["standard"]
    return {
        "minutes": record.minutes,
        "steps": record.step_count,
        "passed its check": posterior.verdict.passed,
        "threads": torch.get_num_threads(),
        "standard": f"{sampler.network}, {sampler.step_count} x {sampler.solver}",
    }


def _convert_to_json(value):
    if isinstance(value, dict):
        return {key: _convert_to_json(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _convert_to_json(value.tolist())
    if isinstance(value, list | tuple):
        return [_convert_to_json(item) for item in value]
    return float(f"{value:.4g}") if isinstance(value, float) else value
