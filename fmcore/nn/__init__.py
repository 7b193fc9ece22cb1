"""The networks in PyTorch: the reference for every backend, and what training optimizes."""
