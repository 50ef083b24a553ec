"""Synthetic logs with exact truth. Their rays share no code with the mapper's.

Names load on first use, so that `--help` can show the options at no cost.
"""

from typing import TYPE_CHECKING

from voxtide.core.lazy import lazy_names

if TYPE_CHECKING:
    from voxtide.sim.log import SimLog as SimLog
    from voxtide.sim.log import simulate as simulate
    from voxtide.sim.loop import ClosedLoop as ClosedLoop
    from voxtide.sim.options import SimOptions as SimOptions

_MODULES = {
    "ClosedLoop": "sim.loop",
    "SimLog": "sim.log",
    "SimOptions": "sim.options",
    "simulate": "sim.log",
}
__all__ = list(_MODULES)
__getattr__, __dir__ = lazy_names(__name__, _MODULES)
