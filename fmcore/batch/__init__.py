"""Sampling jobs of any size: in chunks, to files, resumable, and on a cluster."""
