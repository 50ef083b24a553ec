"""`voxtide score`: predictions and their truth in, the official and the safety scores out."""

from voxtide.jobs.score.job import score

__all__ = ["score"]
