"""Streets made from a seed, and the named scenes for the hard cases."""

from typing import TYPE_CHECKING

from voxtide.core.lazy import lazy_names
from voxtide.sim.world.names import DEBRIS, SCENES

if TYPE_CHECKING:
    from voxtide.sim.world.drive import Drive
    from voxtide.sim.world.scenes import make_scene

__all__ = ["DEBRIS", "SCENES", "Drive", "make_scene"]
__getattr__, _ = lazy_names(
    __name__, {"Drive": "sim.world.drive", "make_scene": "sim.world.scenes"}
)
