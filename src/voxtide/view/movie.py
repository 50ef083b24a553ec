"""Pictures as an animation that plays on the log's own clock."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Literal

from PIL import Image, ImageOps

from voxtide.core.errors import VoxtideError
from voxtide.view import palette
from voxtide.view.timeline import elapsed_s, thin

MAX_ANIMATION_FRAMES = 150
"""Longer runs are thinned. Draw only `thin(count, MAX_ANIMATION_FRAMES)` to save the work."""

_MAX_SIZE_PX = 1200, 1200
_TICK_MS = 10  # GIF's unit
_MIN_FRAME_MS = 20  # browsers slow anything shorter to 100 ms
_MAX_FRAME_MS = 655_350  # GIF's limit


def animation(
    pictures: Iterable[Image.Image], timestamps_ns: Sequence[int], format: Literal["webp", "gif"]
) -> bytes:
    """Return a looping animation. Pictures are taken one at a time, so pass a generator."""
    if format not in ("webp", "gif"):
        raise VoxtideError(f"There is no animation format {format!r}. Choose webp or gif.")
    if len(timestamps_ns) == 0:
        raise VoxtideError("There are no frames to animate. Give at least one.")
    starts_ms = _schedule(timestamps_ns)
    steps_ms = [min(b - a, _MAX_FRAME_MS) for a, b in pairwise(starts_ms.values())]
    duration = steps_ms + steps_ms[-1:] or 0
    chosen = (image for index, image in enumerate(pictures) if index in starts_ms)
    file = io.BytesIO()
    reel = _Reel(chosen, len(starts_ms))
    reel.save(file, format, save_all=True, duration=duration, loop=0, quality=80, kmin=0, kmax=1)
    return file.getvalue()


def _schedule(timestamps_ns: Sequence[int]) -> dict[int, int]:
    """Return when each shown frame starts. Starts are rounded, not steps, so that none drifts."""
    times_s, starts_ms, earliest_ms = elapsed_s(timestamps_ns), {}, 0
    for index in thin(len(times_s), MAX_ANIMATION_FRAMES):
        start_ms = round(times_s[index] * 1000 / _TICK_MS) * _TICK_MS
        if start_ms >= earliest_ms or index == len(times_s) - 1:
            starts_ms[index] = max(start_ms, earliest_ms)
            earliest_ms = start_ms + _MIN_FRAME_MS
    return starts_ms


class _Reel(Image.Image):
    """A multi-frame image that holds one frame. Pillow would gather `append_images` in a list."""

    def __init__(self, pictures: Iterator[Image.Image], count: int) -> None:
        super().__init__()
        self._pictures, self.n_frames, self._position = pictures, count, 0
        first = self._take()
        first.thumbnail(_MAX_SIZE_PX)
        self.im, self._mode, self._size = first.im, first.mode, first.size

    def _take(self) -> Image.Image:
        image = next(self._pictures, None)
        if image is None:
            raise VoxtideError("There are fewer pictures than timestamps. Give one of each.")
        return image.convert("RGB")

    def tell(self) -> int:
        return self._position

    def seek(self, frame: int) -> None:
        if frame >= self.n_frames:
            raise EOFError
        if frame > self._position:  # a writer rewinds only once it has finished
            self._position = frame
            self.im = ImageOps.pad(self._take(), self.size, color=palette.BACKGROUND).im
