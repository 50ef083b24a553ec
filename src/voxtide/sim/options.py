"""What the simulated vehicle carries. Imports nothing heavy, since `--help` shows it."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Literal, get_args

from voxtide.core.errors import VoxtideError

LidarName = Literal["16", "32", "64", "solid-state"]
CameraRig = Literal["none", "stereo", "ring"]


@dataclass(frozen=True, kw_only=True)
class SimOptions:
    """The sensors and their faults. None of them changes the scene or its truth.

    Parameters
    ----------
    lidar
        The number of beams of a spinning LiDAR, or a forward one whose pattern never repeats.
    lidar_height_m
        Above the road. By default, the seed picks one from 1.6 to 2.1.
    azimuth_steps
        Firings of each beam in a sweep. By default, the real sensor's; fewer are faster.
    range_noise_m
        Standard deviation of a range.
    dropouts
        Lose returns, most of all on glass and on dark, far or grazing surfaces.
    dust
        Let dust return beams.
    sweep_motion
        Let the ego and the actors move during a sweep.
    cameras
        A forward stereo pair, or a ring of six.
    image_size
        Height and width, in pixels.
    boxes
        Give each actor within the LiDAR's range a box.
    box_noise_m
        Standard deviation of a box's reported place and size.
    pose_jitter_m
        Standard deviation of each reported pose's own error.
    pose_drift
        Error that builds up in the reported poses, as a share of the distance driven (0.01 is 1%).
    """

    lidar: LidarName = "64"
    lidar_height_m: float | None = None
    azimuth_steps: int | None = None
    range_noise_m: float = 0.02
    dropouts: bool = True
    dust: bool = True
    sweep_motion: bool = True
    cameras: CameraRig = "none"
    image_size: tuple[int, int] = (128, 352)
    boxes: bool = True
    box_noise_m: float = 0.0
    pose_jitter_m: float = 0.0
    pose_drift: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "lidar", str(self.lidar))  # lidar=64 means "64"
        for name, choices in (("lidar", get_args(LidarName)), ("cameras", get_args(CameraRig))):
            if (choice := getattr(self, name)) not in choices:
                raise VoxtideError(f"{name} is {choice!r}. Choose from {', '.join(choices)}.")
        for name in ("range_noise_m", "box_noise_m", "pose_jitter_m", "pose_drift"):
            require_within(name, getattr(self, name), 0.0, 1.0)
        if self.lidar_height_m is not None:
            require_within("lidar_height_m", self.lidar_height_m, 0.1, 10.0)
        if self.azimuth_steps is not None:
            require_within("azimuth_steps", self.azimuth_steps, 8, 20_000)
        if not isinstance(self.image_size, tuple | list) or len(self.image_size) != 2:
            raise VoxtideError(f"image_size is {self.image_size}. Give a height and a width.")
        for pixels in self.image_size:
            require_within("A side of image_size", pixels, 2, 4096)

    def without_noise(self) -> "SimOptions":
        """Return the same sensors made perfect: they see the world at one instant, as it is."""
        exact = replace(self, range_noise_m=0.0, box_noise_m=0.0, pose_jitter_m=0.0, pose_drift=0.0)
        return replace(exact, dropouts=False, dust=False, sweep_motion=False)


def require_seed(seed: int) -> None:
    """Raise unless NumPy can take `seed`."""
    require_within("seed", seed, 0, 2**63 - 1)


def require_within(name: str, value: float, least: float, most: float) -> None:
    """Raise unless `value` is between the bounds, and whole if they are."""
    kind, words = (Integral, "a whole number") if isinstance(least, int) else (Real, "a number")
    if not (isinstance(value, kind) and least <= value <= most):
        raise VoxtideError(f"{name} is {value}. Give {words} from {least:,} to {most:,}.")
