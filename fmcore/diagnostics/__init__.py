"""Testing a model on simulations with known parameters."""
