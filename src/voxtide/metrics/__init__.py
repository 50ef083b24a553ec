"""Scores as streaming accumulators: arrays in, and no files."""
