"""Compiled loops over plain arrays. Numba lives only here."""
