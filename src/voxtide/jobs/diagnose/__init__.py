"""`voxtide diagnose`: what a model's memory does for it, and when."""

from voxtide.jobs.diagnose.job import diagnose

__all__ = ["diagnose"]
