"""A frame's returns as tracking and labelling take them."""

from dataclasses import dataclass

import numpy as np

from voxtide.core.arrays import F32, F64, I64, U8, Array, Bool, as_packed
from voxtide.core.frame import Frame
from voxtide.core.poses import make_pose
from voxtide.kernels.returns import gather_returns


@dataclass(frozen=True, eq=False)
class Scan:
    """Real returns only. Positions are along the world's axes, in metres from `centre_m`."""

    frame: Frame
    centre_m: F64
    """(3,) the ego's place in the world, so that float32 holds UTM coordinates."""
    points: F32
    """(3, N), sweep after sweep."""
    origins: F32
    """(sweeps, 3)"""
    starts: I64
    """(sweeps + 1,) where each sweep's points start, and then N."""
    rows: I64
    """(N,) each point's row in its sweep."""

    @classmethod
    def of(cls, frame: Frame) -> "Scan":
        """Return a frame's returns, less those that are invalid or on the ego's body."""
        centre_m = frame.world_from_ego[:3, 3].copy()
        most = sum(len(sweep.points) for sweep in frame.sweeps)
        points, rows = np.empty((3, most), np.float32), np.empty(most, np.int64)
        poses = [make_pose(-centre_m) @ sweep.world_from_sensor for sweep in frame.sweeps]
        starts = [0]
        for sweep, pose in zip(frame.sweeps, poses, strict=True):
            on_body = np.zeros(len(sweep.points), bool) if sweep.on_body is None else sweep.on_body
            source = as_packed(sweep.points, np.float32), as_packed(on_body, np.bool_)
            starts.append(gather_returns(*source, pose, points, rows, starts[-1]))
        origins = np.array([pose[:3, 3] for pose in poses], np.float32).reshape(-1, 3)
        kept = np.ascontiguousarray(points[:, : starts[-1]])
        return cls(frame, centre_m, kept, origins, np.array(starts), rows[: starts[-1]])

    def __len__(self) -> int:
        return len(self.rows)

    def classes(self, missing: int) -> U8:
        """Return the (N,) indices into the log's `class_names`, or `missing`."""
        return self._column("classes", np.full(len(self), missing, np.uint8))

    def moving(self) -> Bool:
        """Return which of the N points the log itself says are on movers."""
        return self._column("moving", np.zeros(len(self), np.bool_))

    def _column(self, name: str, out: Array) -> Array:
        for sweep, start, stop in zip(
            self.frame.sweeps, self.starts, self.starts[1:], strict=False
        ):
            if (values := getattr(sweep, name)) is not None:
                out[start:stop] = values[self.rows[start:stop]]
        return out
