"""Occupancy on disk: one frame in an `.npz`, and a sequence of them in an output folder."""
