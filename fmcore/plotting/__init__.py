"""Plots: arrays in, Matplotlib figures out."""
