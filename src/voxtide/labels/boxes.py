"""Follow a log's own boxes from frame to frame."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from voxtide.core.arrays import F64, U8
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Frame
from voxtide.labels.box_returns import find_owners, kinds_of
from voxtide.tracking.box_tracks import MAX_GAP_S, Drawn, Placed, place
from voxtide.tracking.motion import Motion, Sighting

_GAP_NS = int(MAX_GAP_S * 1e9)
_MOST_FRAMES = 64  # on each side, whatever the clock says
_BACKWARDS = -0.7  # the cosine of a turn that nothing makes between two of its boxes


def follow_boxes(motions: Iterable[Motion], class_names: Sequence[str] = ()) -> Iterator[Motion]:
    """Yield each motion with a sighting for each box, which owns the returns of its object.

    It reads up to `MAX_GAP_S` ahead. With the log's `class_names`, point classes help to decide.
    """
    tracks, kinds = _Tracks(), kinds_of(class_names)
    waiting: deque[tuple[Motion, Drawn | None]] = deque()
    keys: deque[Drawn] = deque(maxlen=2 * _MOST_FRAMES)
    for motion in motions:
        frame = motion.scan.frame
        drawn = tracks.read(frame) if frame.boxes else None
        waiting.append((motion, drawn))
        if drawn and frame.is_key:
            keys.append(drawn)
        while waiting and (
            frame.timestamp_ns - waiting[0][0].scan.frame.timestamp_ns >= _GAP_NS
            or len(waiting) > _MOST_FRAMES
            or (frame.is_key and not keys)  # no track can have begun
        ):
            yield _follow(*waiting.popleft(), keys, kinds)
    while waiting:
        yield _follow(*waiting.popleft(), keys, kinds)


def _follow(motion: Motion, own: Drawn | None, keys: Iterable[Drawn], kinds: U8) -> Motion:
    boxes = _boxes_at(motion.scan.frame, own, keys)
    if boxes is None or not len(boxes.tracks):
        return motion
    rows = zip(
        boxes.tracks.tolist(),
        boxes.world_from_box,
        map(tuple, (boxes.size_m / -2).tolist()),
        map(tuple, (boxes.size_m / 2).tolist()),
        boxes.velocity_mps,
        np.nan_to_num(boxes.yaw_rate_radps).tolist(),
        boxes.categories,
        boxes.names,
        strict=True,
    )
    sightings = (*motion.sightings, *(Sighting(*row) for row in rows))
    return Motion(motion.scan, find_owners(motion, boxes, kinds), sightings)


def _boxes_at(frame: Frame, own: Drawn | None, keys: Iterable[Drawn]) -> Placed | None:
    """Trust the key frames first: a reader holds a sweep's box still until its track begins."""
    time_ns = frame.timestamp_ns
    near = [key for key in keys if abs(key.times_ns[0] - time_ns) <= _GAP_NS]
    if not near:
        return Placed.as_drawn(own, np.arange(len(own.tracks))) if own else None
    is_between = own is None and near[0].times_ns[0] < time_ns < near[-1].times_ns[0]
    placed = place(Drawn.by_track(near), time_ns, extend=is_between or not frame.is_key)
    if own is None or frame.is_key:
        return placed
    return placed.plus(Placed.as_drawn(own, ~np.isin(own.tracks, placed.tracks)))


class _Tracks:
    """Numbers the tracks, and keeps each one's front at the same end."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, int], int] = {}
        self._headings: dict[int, tuple[int, float, float]] = {}

    def read(self, frame: Frame) -> Drawn:
        poses = np.array([box.world_from_box for box in frame.boxes], np.float64)
        size_m = np.array([box.size_m for box in frame.boxes], np.float64)
        names = np.array([box.track_id for box in frame.boxes], object)
        is_sound = np.isfinite(poses).all(axis=(1, 2)) & ((size_m >= 0) & (size_m < 1e4)).all(
            axis=1
        )
        if not is_sound.all():
            raise VoxtideError(
                f"The box of track {names[~is_sound][0]!r} at {frame.timestamp_ns} ns has no "
                "usable place or size. Correct it, or label with --no-boxes."
            )
        tracks = self._number(names.tolist())
        if frame.is_key:
            self._face_forward(tracks, poses, frame.timestamp_ns)
        ego = frame.world_from_ego
        return Drawn(
            np.array(tracks, np.int64),
            np.full(len(tracks), frame.timestamp_ns, np.int64),
            poses,
            size_m,
            (poses[:, :3, 3] - ego[:3, 3]) @ ego[:3, :2],
            np.array([box.category for box in frame.boxes], object),
            names,
        )

    def _number(self, names: list[str]) -> list[int]:
        repeats: Counter[str] = Counter()
        numbers = []
        for name in names:
            repeats[name] += 1
            key = name, repeats[name]
            numbers.append(self._numbers.setdefault(key, 2 * len(self._numbers) + 1))
        return numbers

    def _face_forward(self, tracks: list[int], poses: F64, time_ns: int) -> None:
        for row, (track, (x, y)) in enumerate(zip(tracks, poses[:, :2, 0].tolist(), strict=True)):
            then_ns, then_x, then_y = self._headings.get(track, (time_ns, x, y))
            is_flipped = time_ns - then_ns <= _GAP_NS and x * then_x + y * then_y < _BACKWARDS
            if is_flipped:
                poses[row, :3, :2] *= -1
            self._headings[track] = (time_ns, -x, -y) if is_flipped else (time_ns, x, y)
