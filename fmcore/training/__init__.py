"""Training a `Model` from a problem or from stored simulations."""
