"""Frames in time order."""

import math
from collections.abc import Sequence
from pathlib import Path

import msgspec

from voxtide.formats.annotations import ANNOTATIONS, Annotations
from voxtide.formats.entry import Entry


class _Frame(msgspec.Struct):
    timestamp: float = math.nan


def in_time_order(entries: Sequence[Entry]) -> tuple[tuple[Entry, ...], bool]:
    """Return entries that are sorted by name in time order, and whether that order is known."""
    if all(entry.number is not None for entry in entries):
        return tuple(entries), True
    first = entries[0].path
    annotations = first.parent.parent.parent.parent / ANNOTATIONS
    if first.name != "labels.npz" or not annotations.is_file():
        return tuple(entries), False
    times = _timestamps(annotations)
    if any(math.isnan(times.get(entry.name, math.nan)) for entry in entries):
        return tuple(entries), False
    return tuple(sorted(entries, key=lambda entry: (entry.scene, times[entry.name]))), True


def _timestamps(path: Path) -> dict[str, float]:
    annotations = Annotations(path)
    scenes = (annotations.frames(scene, _Frame) for scene in annotations.scenes)
    return {token: frame.timestamp for scene in scenes for token, frame in scene.items()}
