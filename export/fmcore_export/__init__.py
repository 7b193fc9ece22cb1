"""Export PyTorch functions to ONNX."""
