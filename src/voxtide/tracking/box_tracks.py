"""Place each track's box at one instant, from the annotations around it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from voxtide.core.arrays import F64, I64, Array
from voxtide.kernels.boxes.fits import NEAR_S, fit_tracks, jitter

MAX_GAP_S = 1.6
"""The longest time between two of a track's boxes that is bridged: two missed frames at 2 Hz."""

_LEAST_MPS, _LEAST_RADPS = 0.2, 0.05
_LEAST_JITTER_M, _LEAST_JITTER_RAD = 0.01, 0.005
_SHAKY_M = 0.025
_STEADIED_ROWS = 5


@dataclass(frozen=True, eq=False)
class Drawn:
    """Boxes as the log gives them, one a row."""

    tracks: I64
    times_ns: I64
    world_from_box: F64
    size_m: F64
    in_ego_m: F64
    """(rows, 2) each centre in its own frame's ego frame."""
    categories: Array
    names: Array

    @classmethod
    def by_track(cls, frames: Sequence["Drawn"]) -> "Drawn":
        """Return the rows of frames that are in time order, track after track."""
        columns = [np.concatenate([getattr(f, key.name) for f in frames]) for key in fields(cls)]
        order = np.argsort(columns[0], kind="stable")
        return cls(*(column.take(order, axis=0) for column in columns))


@dataclass(frozen=True, eq=False)
class Placed:
    """Boxes at one instant, one a row. Rates are NaN where unknown."""

    tracks: I64
    world_from_box: F64
    size_m: F64
    velocity_mps: F64
    yaw_rate_radps: F64
    categories: Array
    names: Array

    @classmethod
    def as_drawn(cls, drawn: Drawn, rows: Array) -> "Placed":
        """Return some boxes where they are, with no rates."""
        tracks = drawn.tracks[rows]
        rates = np.full((len(tracks), 3), np.nan), np.full(len(tracks), np.nan)
        shape = drawn.world_from_box[rows], drawn.size_m[rows]
        return cls(tracks, *shape, *rates, drawn.categories[rows], drawn.names[rows])

    def plus(self, other: "Placed") -> "Placed":
        """Return the rows of both."""
        keys = (key.name for key in fields(self))
        return Placed(*(np.concatenate([getattr(self, k), getattr(other, k)]) for k in keys))


def place(drawn: Drawn, time_ns: int, *, extend: bool) -> Placed:
    """Return the tracks that have a box at this time, or one on each side of it.

    With `extend`, a track also runs on for a moment before its first box and after its last.
    """
    times_s = (drawn.times_ns - time_ns) / 1e9
    is_first = (np.diff(drawn.tracks, prepend=0) != 0) | (np.diff(times_s, prepend=0) > MAX_GAP_S)
    starts = np.append(np.flatnonzero(is_first), len(times_s))
    first, last = starts[:-1], starts[1:] - 1
    before = (first + np.add.reduceat(times_s <= 0, first, dtype=int) - 1).clip(first, last)
    after = np.where(times_s[before] < 0, np.minimum(before + 1, last), before)
    span_s = times_s[after] - times_s[before]
    share = -times_s[before] / np.where(span_s > 0, span_s, np.inf)
    beyond_s = np.where(span_s > 0, 0, -times_s[before])

    poses = drawn.world_from_box
    yaws = np.unwrap(np.arctan2(poses[:, 1, 0], poses[:, 0, 0]))
    values = np.column_stack([poses[:, :3, 3], yaws])
    fitted, rates, is_shaky = _fit(drawn, times_s, values, starts)
    now = values[before] + share[:, None] * (values[after] - values[before])
    now += beyond_s[:, None] * np.nan_to_num(rates)
    if is_shaky:
        is_dense = np.add.reduceat(np.abs(times_s) <= NEAR_S, first, dtype=int) >= _STEADIED_ROWS
        now = np.where(is_dense[:, None] & np.isfinite(fitted), fitted, now)
    kept = (beyond_s == 0) | (extend & (np.abs(beyond_s) < NEAR_S) & np.isfinite(rates[:, 0]))
    before, after, share, now, rates = (one[kept] for one in (before, after, share, now, rates))

    ends = [_turned(poses[row, :3, :3], now[:, 3] - yaws[row]) for row in (before, after)]
    blend = ends[0] + share[:, None, None] * (ends[1] - ends[0])
    pose = poses[before]
    # Both ends now head the same way and differ by a tilt, so one Newton step restores a rotation.
    pose[:, :3, :3], pose[:, :3, 3] = 1.5 * blend - blend @ blend.mT @ blend / 2, now[:, :3]
    size_m = drawn.size_m[before] + share[:, None] * (drawn.size_m[after] - drawn.size_m[before])
    labels = drawn.categories[before], drawn.names[before]
    return Placed(drawn.tracks[before], pose, size_m, rates[:, :3], rates[:, 3], *labels)


def _fit(drawn: Drawn, times_s: F64, values: F64, starts: I64) -> tuple[F64, F64, bool]:
    """Return each track's x, y, z and yaw, their rates, and whether to prefer them to the boxes.

    Boxes that shake only in the world share an error in the ego's pose with their returns, and so
    fit them as they are. Those that shake as much around the ego are badly drawn.
    """
    parts, typical = [], []
    for columns, least_jitter, least_rate in (
        (slice(0, 2), _LEAST_JITTER_M, _LEAST_MPS),
        (slice(2, 3), _LEAST_JITTER_M, 0.0),
        (slice(3, 4), _LEAST_JITTER_RAD, _LEAST_RADPS),
    ):
        own = np.ascontiguousarray(values[:, columns])
        sigmas, errors = jitter(times_s, own, starts)
        typical.append(_typical(sigmas))  # a short track cannot tell its own
        sigmas = np.fmax(sigmas, max(typical[-1], least_jitter))
        parts.append(fit_tracks(times_s, own, starts, sigmas, errors, least_rate))
    fitted, rates = (np.hstack(part) for part in zip(*parts, strict=True))
    rates[~rates[:, :2].any(axis=1), 2:] = 0
    is_shaky = _SHAKY_M < typical[0] < 1.2 * _typical(jitter(times_s, drawn.in_ego_m, starts)[0])
    return fitted, rates, is_shaky


def _typical(sigmas: F64) -> float:
    known = np.sort(sigmas[np.isfinite(sigmas)])
    return float(known[(len(known) - 1) // 2]) if len(known) else 0.0


def _turned(rotations: F64, yaws_rad: F64) -> F64:
    cosine, sine = np.cos(yaws_rad)[:, None], np.sin(yaws_rad)[:, None]
    x, y, z = rotations.swapaxes(0, 1)
    return np.stack([cosine * x - sine * y, sine * x + cosine * y, z], axis=1)
