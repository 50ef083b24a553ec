"""What the sensors gave at one instant."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F32, F64, U8, Array, Bool, as_points
from voxtide.core.errors import VoxtideError
from voxtide.core.lens import Lens
from voxtide.core.poses import invert, transform


@dataclass(frozen=True)
class Body:
    """The box that the ego's own body fills, in a sensor's frame."""

    lower_m: tuple[float, float, float]
    upper_m: tuple[float, float, float]

    def contains(self, points: Array) -> Bool:
        """Return which of (N, 3) points lie in the box."""
        inside = np.ones(len(points), np.bool_)
        for column, lower, upper in zip(points.T, self.lower_m, self.upper_m, strict=True):
            packed = np.ascontiguousarray(column)  # compares several times faster
            inside &= (packed >= lower) & (packed <= upper)
        return inside


@dataclass(frozen=True, eq=False)
class Sweep:
    """One turn of one LiDAR, with a row for every point of its file, valid or not."""

    points: F32
    """(N, 3) in the sensor's frame at `timestamp_ns`, with the ego's motion taken out."""
    world_from_sensor: F64
    timestamp_ns: int
    sensor: str = "lidar"
    intensity: F32 | None = None
    classes: U8 | None = None
    """(N,) indices into the log's `class_names`."""
    moving: Bool | None = None
    """(N,) which points the log says are on something that moves."""
    on_body: Bool | None = None
    """(N,) which points came from the ego itself. Mapping leaves them out."""

    def __post_init__(self) -> None:
        points = np.asarray(self.points)
        if points.dtype.kind != "f" or points.shape[1:] != (3,):
            points = as_points(points, f"The sweep of {self.sensor}").astype(np.float32)
        object.__setattr__(self, "points", points)
        _keep_matrix(self, "world_from_sensor", 4)
        for name in ("intensity", "classes", "moving", "on_body"):
            if (values := getattr(self, name)) is None:
                continue
            values = np.asarray(values, np.bool_ if name in ("moving", "on_body") else None)
            if values.shape != (len(points),):
                raise VoxtideError(
                    f"The sweep of {self.sensor} has {len(points):,} points, but its {name} has "
                    f"shape {values.shape}. Give one value for each point."
                )
            object.__setattr__(self, name, values)

    def points_world(self) -> F64:
        """Return the (N, 3) points in the world frame."""
        return transform(self.world_from_sensor, self.points)

    def origin_world(self) -> F64:
        """Return the (3,) start of this sweep's rays."""
        return self.world_from_sensor[:3, 3].copy()


@dataclass(frozen=True, eq=False)
class Camera:
    """A camera (x right, y down, z forward) and its picture."""

    name: str
    world_from_camera: F64
    intrinsics: F64
    """(3, 3), in pixels."""
    timestamp_ns: int
    image: Callable[[], U8] = field(repr=False)
    """Call it to decode the (H, W, 3) RGB picture."""
    distortion: F64 | None = None
    """OpenCV's coefficients (k1, k2, p1, p2, k3, ...), where the picture is not rectified."""
    fisheye: bool = False
    """Whether they are instead the four of OpenCV's equidistant model."""
    mask: Callable[[], U8] | None = field(default=None, repr=False)
    """Call it to decode the (H, W) indices into the log's `class_names`."""
    depth: Callable[[], F32] | None = field(default=None, repr=False)
    """Call it to decode the (H, W) metres along z, NaN where unknown."""

    def __post_init__(self) -> None:
        _keep_matrix(self, "world_from_camera", 4)
        _keep_matrix(self, "intrinsics", 3)

    def project(self, points_world: ArrayLike) -> F64:
        """Return the (N, 2) pixels (column, row) of (N, 3) points, which may be off the picture.

        Pixel centres are whole numbers. Points that the lens cannot see, as behind it, give NaN.
        """
        points = transform(invert(self.world_from_camera), as_points(points_world, "points_world"))
        plane = Lens(self.distortion, self.fisheye).to_plane(points)
        return plane @ self.intrinsics[:2, :2].T + self.intrinsics[:2, 2]

    def rays(self, pixels: ArrayLike) -> F64:
        """Return the (N, 3) camera-frame unit directions of (N, 2) pixels, NaN outside the lens."""
        centred = np.asarray(pixels, np.float64) - self.intrinsics[:2, 2]
        plane = centred @ np.linalg.inv(self.intrinsics[:2, :2]).T
        return Lens(self.distortion, self.fisheye).to_directions(plane)


@dataclass(frozen=True, eq=False)
class Box:
    """An annotated object. Its frame is at its centre, with x along its length."""

    world_from_box: F64
    size_m: tuple[float, float, float]
    """Length, width, height."""
    category: str
    track_id: str


@dataclass(frozen=True, eq=False)
class Frame:
    """One instant of a log. The ego frame is x forward, y left, z up."""

    timestamp_ns: int
    world_from_ego: F64
    sweeps: tuple[Sweep, ...]
    cameras: tuple[Camera, ...] = ()
    boxes: tuple[Box, ...] = ()
    is_key: bool = True
    """False for a sweep between a data set's annotated frames."""
    token: str = ""
    """The data set's own name for a key frame, such as a nuScenes sample token."""

    def __post_init__(self) -> None:
        _keep_matrix(self, "world_from_ego", 4)


def _keep_matrix(record: Sweep | Camera | Frame, name: str, side: int) -> None:
    """Make a field a square array."""
    matrix = np.asarray(getattr(record, name), np.float64)
    if matrix.shape != (side, side):
        raise VoxtideError(f"{name} has shape {matrix.shape}. Give a {side}x{side} matrix.")
    object.__setattr__(record, name, matrix)
