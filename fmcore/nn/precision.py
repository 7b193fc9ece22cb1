"""The precision of matrix products, which PyTorch keeps as global state."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import torch

_LOCK = threading.RLock()


@contextmanager
def set_matmul_precision(
    device: torch.device | str, precision: Literal["ieee", "tf32"] = "ieee"
) -> Iterator[None]:
    """Use float32, or TF32 on a GPU, whatever autocast and precision the caller has set."""
    device_type = torch.device(device).type
    settings = (torch.backends.cuda if device_type == "cuda" else torch.backends.mkldnn).matmul
    with _LOCK, torch.autocast(device_type, enabled=False):
        previous = settings.fp32_precision
        settings.fp32_precision = precision if device_type == "cuda" else "ieee"
        try:
            yield
        finally:
            settings.fp32_precision = previous
