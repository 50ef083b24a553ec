"""What an example holds of a frame's sensors, whatever the frame's source."""

from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.learn.data.examples import Example
from voxtide.runtime.cameras import camera_inputs, depth_targets
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.lidar import MapVoxels, SweepVoxels


class Sensing:
    """Makes one stream's inputs as `predict` does, and the targets that need no labels."""

    def __init__(self, config: ModelConfig, grid: GridSpec) -> None:
        self._config, self._grid = config, grid
        self._sweep, self._map = SweepVoxels(grid, 1), MapVoxels(grid, 1)

    def pass_by(self, frame: Frame) -> None:
        """Take a frame that gives no example."""
        self._map(frame)

    def __call__(self, frame: Frame) -> Example:
        """Take the next frame, and return its arrays."""
        arrays = {"sweep": self._sweep(frame), "live_map": self._map(frame)}
        if self._config.cameras:
            arrays |= camera_inputs(frame, self._grid, self._config.image_size)
            arrays["depth_m"] = depth_targets(frame, self._config.image_size)
        return arrays
