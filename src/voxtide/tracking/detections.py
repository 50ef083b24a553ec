"""Follow a detector's boxes as they come, from the past alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import F64, I64
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Box
from voxtide.tracking.box_tracks import MAX_GAP_S, Drawn, Placed, place
from voxtide.tracking.pairing import pair_off

_GAP_NS = int(MAX_GAP_S * 1e9)
_MOST_FRAMES = 32
_SLACK_M, _SWERVE_MPS2, _FASTEST_MPS, _FARTHEST_STEP_M = 1.0, 4.0, 35.0, 10.0


class _Last(NamedTuple):
    time_ns: int
    key: str
    """Its `track_id`, or empty."""
    category: str
    place_m: F64
    velocity_mps: F64


class Detections:
    """Gives boxes odd numbers that last, and velocities. Time must not run backwards."""

    def __init__(self) -> None:
        self._numbers = count(1, 2)
        self._last: dict[int, _Last] = {}
        self._past: list[Drawn] = []

    def forget(self) -> None:
        """End every track."""
        self._last, self._past = {}, []

    def follow(
        self, boxes: Sequence[Box], velocities_mps: ArrayLike | None, ego: F64, time_ns: int
    ) -> Placed:
        """Return the boxes where they are, in their order, with the velocities given or found."""
        poses, size_m = _checked(boxes)
        given_mps = _checked_velocities(velocities_mps, len(boxes))
        self._last = {n: t for n, t in self._last.items() if time_ns - t.time_ns <= _GAP_NS}
        self._past = [d for d in self._past if 0 < time_ns - int(d.times_ns[0]) <= _GAP_NS]
        names = ["" if box.track_id is None else str(box.track_id) for box in boxes]
        keys, kinds, places_m = _keys(names), [str(b.category) for b in boxes], poses[:, :3, 3]
        tracks = self._number(keys, kinds, places_m, time_ns)
        times_ns, in_ego_m = np.full(len(boxes), time_ns), (places_m - ego[:3, 3]) @ ego[:3, :2]
        labels = np.array(kinds, object), np.array(names, object)
        drawn = Drawn(tracks, times_ns, poses, size_m, in_ego_m, *labels)
        if boxes:
            self._past = [*self._past[-_MOST_FRAMES:], drawn]
        if (missing := np.isnan(given_mps[:, 0])).any():
            fitted = place(Drawn.by_track(self._past), time_ns, extend=False)
            given_mps[missing] = fitted.velocity_mps[fitted.tracks.searchsorted(tracks[missing])]
        for row, track in enumerate(tracks.tolist()):
            self._last[track] = _Last(time_ns, keys[row], kinds[row], places_m[row], given_mps[row])
        placed = Placed.as_drawn(drawn, np.arange(len(boxes)))
        # Detectors flip headings, so no turn is taken from them.
        return replace(placed, velocity_mps=given_mps, yaw_rate_radps=np.zeros(len(boxes)))

    def _number(self, keys: list[str], categories: list[str], places_m: F64, time_ns: int) -> I64:
        named = {last.key: track for track, last in self._last.items() if last.key}
        tracks = np.array([named.get(key, 0) for key in keys], np.int64)
        if rows := [row for row, key in enumerate(keys) if not key]:
            tracks[rows] = self._nearest(places_m[rows], np.array(categories)[rows], time_ns)
        for row in np.flatnonzero(tracks == 0):
            tracks[row] = next(self._numbers)
        return tracks

    def _nearest(self, places_m: F64, categories: ArrayLike, time_ns: int) -> I64:
        """Return the nameless track that each nameless box continues, or 0."""
        nameless = {track: last for track, last in self._last.items() if not last.key}
        if not nameless:
            return np.zeros(len(places_m), np.int64)
        then_ns, _, kinds, then_m, rates_mps = map(np.array, zip(*nameless.values(), strict=True))
        spans_s = (time_ns - then_ns) / 1e9
        expected_m = then_m + np.nan_to_num(rates_mps) * spans_s[:, None]
        apart_m = np.linalg.norm(places_m[:, None, :2] - expected_m[:, :2], axis=2)
        steps_m = (
            np.where(np.isnan(rates_mps[:, 0]), _FASTEST_MPS, _SWERVE_MPS2 * spans_s) * spans_s
        )
        differs = np.asarray(categories)[:, None] != kinds
        gates_m = _SLACK_M + np.minimum(steps_m, _FARTHEST_STEP_M) * ~differs
        rows, others = np.nonzero(apart_m < gates_m)
        costs = (apart_m + _SLACK_M * differs + spans_s)[rows, others]
        return pair_off(rows, np.array(list(nameless))[others], costs, len(places_m))


def _keys(names: list[str]) -> list[str]:
    """Take an id that several boxes of a frame share, as a detector's -1, for no id."""
    repeats = Counter(names)
    return [name if repeats[name] == 1 else "" for name in names]


def _checked(boxes: Sequence[Box]) -> tuple[F64, F64]:
    try:
        poses = np.array([b.world_from_box for b in boxes], np.float64).reshape(len(boxes), 4, 4)
        size_m = np.array([box.size_m for box in boxes], np.float64).reshape(len(boxes), 3)
    except (AttributeError, TypeError, ValueError) as error:
        raise VoxtideError(
            f"The boxes cannot be read: {error}. Give vt.Box with a 4x4 pose and three lengths."
        ) from error
    sound = np.isfinite(poses).all(axis=(1, 2)) & ((size_m >= 0) & (size_m < 1e4)).all(axis=1)
    turns = np.nan_to_num(poses[:, :3, :3])
    sound &= np.abs(turns.mT @ turns - np.eye(3)).max(axis=(1, 2)) < 0.01
    sound &= (poses[:, 3] == (0, 0, 0, 1)).all(axis=1)
    if not sound.all():
        raise VoxtideError(
            f"Box {sound.argmin()} has no usable pose or size. "
            "Give a rigid 4x4 world_from_box, and lengths in metres."
        )
    return poses, size_m


def _checked_velocities(velocities_mps: ArrayLike | None, boxes: int) -> F64:
    """Return (boxes, 3) velocities, NaN where none is given."""
    if velocities_mps is None:
        return np.full((boxes, 3), np.nan)
    remedy = f"Give {boxes} rows of x and y along the world's axes, one for each box."
    try:
        given = np.array(velocities_mps, np.float64)
    except (TypeError, ValueError) as error:
        raise VoxtideError(f"velocities_mps is not an array of numbers. {remedy}") from error
    given = given if given.size else given.reshape(0, 3)
    if given.shape not in ((boxes, 2), (boxes, 3)):
        raise VoxtideError(f"velocities_mps has shape {given.shape}. {remedy}")
    given = np.pad(given, ((0, 0), (0, 3 - given.shape[1])))
    given[~np.isfinite(given).all(axis=1)] = np.nan
    return given
