"""A user's problem: its prior, simulator and noise, or its stored simulations."""
