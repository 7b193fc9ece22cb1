"""Run the solver on a GPU, with Triton."""
