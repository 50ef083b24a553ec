"""3D occupancy over time from a sensor log: every voxel free, occupied or unobserved.

Names load on first use, so importing the package (and `voxtide --help`) costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from voxtide.core.errors import VoxtideError as VoxtideError
    from voxtide.core.frame import Body as Body
    from voxtide.core.frame import Box as Box
    from voxtide.core.frame import Camera as Camera
    from voxtide.core.frame import Frame as Frame
    from voxtide.core.frame import Sweep as Sweep
    from voxtide.core.grid import GridSpec as GridSpec
    from voxtide.core.log import Log as Log
    from voxtide.core.occupancy import Occupancy as Occupancy
    from voxtide.core.occupancy import State as State
    from voxtide.mapping.mapper import Mapper as Mapper
    from voxtide.readers import open_log as open_log

_MODULES = {
    "Body": "core.frame",
    "Box": "core.frame",
    "Camera": "core.frame",
    "Frame": "core.frame",
    "GridSpec": "core.grid",
    "Log": "core.log",
    "Mapper": "mapping.mapper",
    "Occupancy": "core.occupancy",
    "State": "core.occupancy",
    "Sweep": "core.frame",
    "VoxtideError": "core.errors",
    "open_log": "readers",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'voxtide' has no attribute {name!r}")
    return getattr(import_module(f"voxtide.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
