"""From observations and options to posterior draws, with or without importance correction."""
