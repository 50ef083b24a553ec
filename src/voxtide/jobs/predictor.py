"""`Predictor`: frames in, a network's occupancy out."""

from numpy.typing import ArrayLike

from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame
from voxtide.core.grid import GridSpec
from voxtide.core.log import Log
from voxtide.core.occupancy import Occupancy
from voxtide.ground import estimate_ground_z
from voxtide.jobs.models import Model, open_engine
from voxtide.readers import default_grid
from voxtide.readers.returns import points_ego
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import model_grid
from voxtide.runtime.engine import to_occupancy
from voxtide.runtime.inputs import Feeder

_SEARCHED_FRAMES = 100
_ON_ROAD_M = 0.15  # an ego frame this near the road is meant to be on it


class Predictor:
    """A temporal occupancy network on one stream of frames.

    Args:
        model: An .onnx file, which needs no PyTorch; a .safetensors file, a training folder or an
            `OccupancyNetwork`. By default, the shipped LiDAR model.
        log: Use the grid that `map`, `label` and `predict` choose for this log.
        road_z_m: The road's height in the ego frame. With neither this nor `log`, it is found in
            the first frame that shows a road, and is 0 until then.
        device: PyTorch's, such as "cuda".
        threads: For ray casting and ONNX Runtime. By default, the cores that the process may use.

    Use one predictor from one thread at a time.
    """

    def __init__(
        self,
        model: Model = None,
        *,
        log: Log | None = None,
        road_z_m: float | None = None,
        device: str | None = None,
        threads: int | None = None,
    ) -> None:
        if log is not None and road_z_m is not None:
            raise VoxtideError("Both log and road_z_m say where the road is. Give only one.")
        self._engine, self._threads = open_engine(model, device, threads), threads
        self.config = config = self._engine.config
        grid = model_grid(config, road_z_m or 0.0) if log is None else log_grid(log, config)
        self._feeder = Feeder(config, grid, threads)
        self._seeks_road = log is None and road_z_m is None

    @property
    def grid(self) -> GridSpec:
        """The grid of the occupancies, in the ego frame."""
        return self._feeder.grid

    @property
    def class_names(self) -> tuple[str, ...]:
        """What the ids in `semantics` mean."""
        return self.config.class_names

    def update(self, frame: Frame, plan_xy_m: ArrayLike | None = None) -> Occupancy:
        """Take the next frame, and return the occupancy around its ego.

        A model that takes a plan may be given (H, 2): where the ego means to be at each of
        `config.horizons_s`, in this frame's ego frame.
        """
        if self._seeks_road and (road_z_m := estimate_ground_z(points_ego(frame))) is not None:
            road_z_m = 0.0 if abs(road_z_m) < _ON_ROAD_M else round(road_z_m, 2)
            grid = model_grid(self.config, road_z_m)
            self._feeder, self._seeks_road = Feeder(self.config, grid, self._threads), False
        layers = self._engine(self._feeder(frame, plan_xy_m))
        return to_occupancy(layers, self.grid, frame, self._feeder.is_blind, self.config.horizons_s)

    def reset(self) -> None:
        """Forget every frame so far, as before another scene. The grid stays."""
        self._feeder.reset()


def log_grid(log: Log, config: ModelConfig) -> GridSpec:
    """Return the grid that `map` would choose for `log`, at the model's sizes.

    Raise if a model that takes pictures would get none.
    """
    if config.cameras and not any(frame.cameras for frame in log[:_SEARCHED_FRAMES]):
        raise VoxtideError(
            f"The model takes pictures, but {log.name} has no calibrated camera. Give a log with "
            "cameras, or use a LiDAR model such as the shipped one."
        )
    return default_grid(log, config.voxel_size_m, config.half_width_m, config.height_m)
