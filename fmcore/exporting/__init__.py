"""Tracing the PyTorch networks to ONNX."""
