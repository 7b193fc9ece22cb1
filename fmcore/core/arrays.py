"""Helpers for values that may be NumPy arrays or torch tensors. They never import torch."""

import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor

type Array = np.ndarray | Tensor
type NamedArrays = dict[str, np.ndarray]
type ArrayApiArray = Any  # in code that runs unchanged on either library, whose types differ


def is_tensor(values: object) -> bool:
    return "torch" in sys.modules and isinstance(values, sys.modules["torch"].Tensor)


def get_namespace(values: Array) -> ModuleType:
    """Return the library of `values`: numpy or torch."""
    return sys.modules["torch"] if is_tensor(values) else np


def copy_to_host(values: ArrayApiArray) -> np.ndarray:
    """Return `values` as a NumPy array. Data that is already on the host is not copied."""
    if not is_tensor(values):
        return np.asarray(values)
    is_low_precision = values.is_floating_point() and values.element_size() < 4
    return (values.float() if is_low_precision else values).numpy(
        force=True
    )  # NumPy lacks bfloat16
