"""The public functions and the `Posterior` class, which delegate to the packages below."""
