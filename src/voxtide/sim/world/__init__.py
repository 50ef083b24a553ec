"""Streets made from a seed, and the named scenes for the hard cases."""

from importlib import import_module
from typing import TYPE_CHECKING

from voxtide.sim.world.names import DEBRIS, SCENES

if TYPE_CHECKING:
    from voxtide.sim.world.drive import Drive
    from voxtide.sim.world.scenes import make_scene

__all__ = ["DEBRIS", "SCENES", "Drive", "make_scene"]
_HOMES = {"Drive": "drive", "make_scene": "scenes"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
