"""The names that files store, for each Python name that differs. Users' files depend on them.

Model files, their ONNX graphs and checkpoints all go through these maps.
"""

from collections.abc import Mapping

from ..core.mappings import invert_names, rename_keys
from .config import VelocityConfig

# Tensors, by group. Each dot-separated component of a name is mapped by itself.
TENSOR_NAMES = {
    "encoder": {
        "attention": "attend",
        "constraint_head": "constraint",
        "down_proj": "down",
        "feed_forward": "feed",
        "gaussian_head": "gaussian",
        "input_mean": "centre",
        "input_std": "spread",
        "out_proj": "merge",
        "pooled_feed_forward": "pooled",
        "precision_factor": "precision",
        "qkv_proj": "split",
        "symlog_threshold": "unit",
        "up_proj": "up",
    },
    "velocity": {
        "down_proj": "down",
        "input_proj": "entry",
        "key_proj": "attend",
        "modulation_proj": "head",
        "output_proj": "exit",
        "time_proj": "time",
        "up_proj": "up",
        "value_proj": "answer",
    },
    "ood": {
        "hidden_proj": "second",
        "input_proj": "embed",
        "input_scaling": "scaling",
        "output_proj": "last",
        "pooled_proj": "pooled",
        "thresholds": "limits",
    },
}
# The inputs and outputs of ONNX graphs, other than the weights above.
GRAPH_VALUE_NAMES = {
    "commit_mask": "commit",
    "down_proj": "down",
    "input_proj": "entry",
    "marginal_table": "table",
    "observations": "readings",
    "output_proj": "exit",
    "scale_factor": "factor",
    "step_size": "step",
    "time_embedding": "clock",
    "up_proj": "up",
}
# JSON keys, by record.
FIELD_NAMES = {
    "schema": {"parameter_names": "parameters", "observation_count_range": "readings"},
    "column": {"is_optional": "optional", "is_integer": "whole", "typical_range": "typical"},
    "encoder": {
        "column_count": "columns",
        "parameter_count": "parameters",
        "layer_count": "layers",
        "is_set_valued": "sets",
    },
    "sampler": {"step_count": "steps"},
    "record": {
        "step_count": "steps",
        "simulation_count": "simulations",
        "failure_count": "failures",
        "student_c2st": "distances",
    },
    "verdict": {"dataset_count": "datasets", "test_count": "tests", "failures": "faults"},
}


def encode_tensor_names[T](group: str, tensors: Mapping[str, T]) -> dict[str, T]:
    return {_map_components(name, TENSOR_NAMES[group]): item for name, item in tensors.items()}


def decode_tensor_names[T](group: str, tensors: Mapping[str, T]) -> dict[str, T]:
    names = invert_names(TENSOR_NAMES[group])
    return {_map_components(name, names): item for name, item in tensors.items()}


def encode_graph_name(name: str) -> str:
    """Return the stored name of a graph's value. A weight is named "group/tensor"."""
    group, separator, tensor = name.partition("/")
    if separator:
        return f"{group}/{_map_components(tensor, TENSOR_NAMES[group])}"
    return GRAPH_VALUE_NAMES.get(name, name)


def encode_graph_names[T](values: Mapping[str, T]) -> dict[str, T]:
    return rename_keys(values, {name: encode_graph_name(name) for name in values})


def get_solver_graph_name(config: VelocityConfig) -> str:
    return f"solver-{config.width}-{config.hidden_size}-{config.block_count}"


def _map_components(name: str, names: Mapping[str, str]) -> str:
    return ".".join(names.get(component, component) for component in name.split("."))
