"""Kernels for live flow, and for obstacles as objects."""
