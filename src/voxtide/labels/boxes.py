"""Follow a log's own boxes."""

from collections.abc import Iterable, Iterator

from voxtide.tracking.motion import Motion


def follow_boxes(motions: Iterable[Motion]) -> Iterator[Motion]:
    """Yield each motion with a sighting for each box, which owns the returns in it."""
    yield from motions
