"""Where movers will be: a marginal and a few joint futures, by advection."""

from voxtide.learn.futures.head import Futures, FuturesHead
from voxtide.learn.futures.losses import futures_losses

__all__ = ["Futures", "FuturesHead", "futures_losses"]
