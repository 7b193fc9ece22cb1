"""Run the encoder, the solver and the OOD detector on a CPU, with numba."""
