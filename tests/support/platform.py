"""The backends that this machine can run, and marks that skip the others."""

from importlib.util import find_spec

import pytest
import torch

HAS_TRITON = find_spec("triton") is not None
AVAILABLE_BACKENDS = ["cpu", "onnx", "torch", *["triton"] * HAS_TRITON]
requires_triton = pytest.mark.skipif(not HAS_TRITON, reason="Triton exists for Linux only")
requires_no_gpu = pytest.mark.skipif(
    torch.cuda.is_available(), reason="needs a machine with no GPU"
)
