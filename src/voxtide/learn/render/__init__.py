"""Differentiable renderers of density grids and Gaussians."""
