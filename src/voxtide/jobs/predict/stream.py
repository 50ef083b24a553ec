"""A log's frames through a network, with each stage on a thread of its own."""

from collections.abc import Iterator

from voxtide.core.ahead import ahead
from voxtide.core.arrays import Array
from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.log import Log
from voxtide.runtime.engine import Engine
from voxtide.runtime.inputs import Feeder

_AHEAD = 3


def predicted(
    log: Log, grid: GridSpec, engine: Engine, threads: int
) -> Iterator[tuple[Frame, dict[str, Array], bool]]:
    """Yield each frame, the network's layers, and `Feeder.is_blind`."""
    feeder = Feeder(engine.config, grid, threads)
    fed = ((frame, feeder(frame), feeder.is_blind) for frame in ahead(log, _AHEAD))
    steps = ((frame, engine(inputs), is_blind) for frame, inputs, is_blind in ahead(fed, _AHEAD))
    return ahead(steps, _AHEAD)
