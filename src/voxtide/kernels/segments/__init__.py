"""Rays with two ends, through a dense grid."""
