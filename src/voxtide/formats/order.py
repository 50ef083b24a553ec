"""Frames in time order."""

import codecs
import math
from collections.abc import Sequence
from pathlib import Path

import msgspec

from voxtide.core.errors import VoxtideError
from voxtide.core.memory import require_memory
from voxtide.formats.entry import Entry


class _Frame(msgspec.Struct):
    timestamp: float = math.nan


class _Annotations(msgspec.Struct):
    scene_infos: dict[str, dict[str, _Frame]] = {}


def in_time_order(entries: Sequence[Entry]) -> tuple[tuple[Entry, ...], bool]:
    """Return entries that are sorted by name in time order, and whether that order is known."""
    if all(entry.number is not None for entry in entries):
        return tuple(entries), True
    first = entries[0].path
    annotations = first.parent.parent.parent.parent / "annotations.json"
    if first.name != "labels.npz" or not annotations.is_file():
        return tuple(entries), False
    times = _timestamps(annotations)
    if any(math.isnan(times.get(entry.name, math.nan)) for entry in entries):
        return tuple(entries), False
    return tuple(sorted(entries, key=lambda entry: (entry.scene, times[entry.name]))), True


def _timestamps(path: Path) -> dict[str, float]:
    require_memory(path.stat().st_size, f"Reading {path}", "Give Occ3D's own file.")
    try:
        content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        scenes = msgspec.json.decode(content, type=_Annotations, strict=False).scene_infos
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise VoxtideError(
            f"{path} is not Occ3D's annotations, as UTF-8 JSON ({error}). Copy it again."
        ) from error
    return {token: frame.timestamp for scene in scenes.values() for token, frame in scene.items()}
