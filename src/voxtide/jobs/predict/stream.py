"""A log's frames through a network, with each stage on a thread of its own."""

from collections.abc import Iterator

from voxtide.core.ahead import ahead
from voxtide.core.arrays import Array
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.log import Log
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.engine import Engine
from voxtide.runtime.inputs import Feeder

_AHEAD = 3
_SEARCHED_FRAMES = 100


def require_sensors(log: Log, config: ModelConfig) -> None:
    """Raise if a model that takes pictures would get none."""
    if config.cameras and not any(frame.cameras for frame in log[:_SEARCHED_FRAMES]):
        raise VoxtideError(
            f"The model takes pictures, but {log.name} has no calibrated camera. Give a log with "
            "cameras, or leave out --model to use the shipped LiDAR model."
        )


def predicted(
    log: Log, grid: GridSpec, engine: Engine, threads: int
) -> Iterator[tuple[Frame, dict[str, Array]]]:
    """Yield each frame with the network's layers."""
    feeder = Feeder(engine.config, grid, threads)
    fed = ahead(((frame, feeder(frame)) for frame in ahead(log, _AHEAD)), _AHEAD)
    return ahead(((frame, engine(inputs)) for frame, inputs in fed), _AHEAD)
