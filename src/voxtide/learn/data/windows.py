"""Streams whose steps never straddle two clips, so that every frame has its neighbours."""

from collections.abc import Iterable, Iterator, Sequence

from voxtide.learn.data.sampler import Pick


def window_counts(lengths: Sequence[int], frames: int) -> list[int]:
    """Return how many windows cover each clip. A sampler takes these as its lengths."""
    return [-(-length // frames) for length in lengths]


def in_windows(
    sampler: Iterable[list[Pick]], lengths: Sequence[int], frames: int
) -> Iterator[list[Pick]]:
    """Yield `frames` batches of frames for each batch of windows."""
    for windows in sampler:
        streams = (_frames_of(window, lengths[window.clip], frames) for window in windows)
        yield from map(list, zip(*streams, strict=True))


def _frames_of(window: Pick, length: int, frames: int) -> Iterator[Pick]:
    """A clip's last window reaches back to be whole. A clip that is too short goes round again."""
    due = window.frame * frames
    first = max(min(due, length - frames), 0)
    for place in range(frames):
        starts = place == 0 and (window.starts or first != due)
        yield window._replace(frame=(first + place) % length, starts=starts)
