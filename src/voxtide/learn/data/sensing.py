"""What an example holds of a frame's sensors, whatever the frame's source."""

from collections.abc import Sequence

from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.learn.data.examples import Example
from voxtide.learn.data.masks import mask_table, pixel_classes
from voxtide.learn.data.rays import sampled_rays
from voxtide.runtime.cameras import camera_inputs, depth_targets
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.lidar import MapVoxels, SweepVoxels


class Sensing:
    """Makes one stream's inputs as `predict` does, and the targets that need no labels.

    `class_names` are the log's. Without them, its returns and pixels have no class.
    """

    def __init__(
        self, config: ModelConfig, grid: GridSpec, class_names: Sequence[str] = ()
    ) -> None:
        self._config, self._grid = config, grid
        self._table = mask_table(class_names, config.class_names)
        self._sweep, self._map = SweepVoxels(grid, 1), MapVoxels(grid, 1, config.live_flow)

    def pass_by(self, frame: Frame) -> None:
        """Take a frame that gives no example."""
        self._map(frame)

    def __call__(self, frame: Frame) -> Example:
        """Take the next frame, and return its arrays."""
        grid, size = self._grid, self._config.image_size
        arrays: Example = {"sweep": self._sweep(frame), **self._map(frame)}
        arrays |= sampled_rays(frame, grid, self._table)
        if self._config.cameras:
            arrays |= camera_inputs(frame, grid, size)
            arrays["depth_m"] = depth_targets(frame, size)
            rig = arrays["image_from_cell"]
            arrays["pixel_classes"] = pixel_classes(frame, grid, rig, size, self._table)
        return arrays
