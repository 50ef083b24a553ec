"""Synthetic logs with exact truth. Their rays share no code with the mapper's.

Names load on first use, so that `--help` can show the options at no cost.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from voxtide.sim.log import SimLog as SimLog
    from voxtide.sim.log import simulate as simulate
    from voxtide.sim.loop import ClosedLoop as ClosedLoop
    from voxtide.sim.options import SimOptions as SimOptions

_MODULES = {"ClosedLoop": "loop", "SimLog": "log", "SimOptions": "options", "simulate": "log"}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'voxtide.sim' has no attribute {name!r}")
    return getattr(import_module(f"voxtide.sim.{_MODULES[name]}"), name)
