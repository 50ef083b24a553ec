"""Which prediction belongs to which frame of the truth."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.formats import Entry, Labels
from voxtide.formats.entry import is_number
from voxtide.formats.registry import OWN


def by_scene(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """Return the entries of each scene, in their order."""
    scenes: dict[str, list[Entry]] = {}
    for entry in entries:
        scenes.setdefault(entry.scene, []).append(entry)
    return scenes


def match(prediction: Labels, truth: Labels, *, any_is_file: bool) -> dict[Entry, Entry]:
    """Return the prediction of each true frame that has one. Raise for one with no truth."""
    if any_is_file and len(prediction) == len(truth) == 1:
        return {truth.entries[0]: prediction.entries[0]}
    scenes = [{entry.scene for entry in side.entries} for side in (prediction, truth)]
    is_unnamed = OWN in (prediction.format, truth.format) or {""} in scenes
    is_one_scene = is_unnamed and all(len(names) == 1 for names in scenes)
    known = {_key(entry, is_one_scene): entry for entry in truth.entries}
    matched: dict[Entry, Entry] = {}
    for entry in prediction.entries:
        if (true := known.get(_key(entry, is_one_scene))) is None:
            raise VoxtideError(
                f"{entry.path} predicts {_frame(entry)}, which the truth lacks. Its frames are "
                f"named like {_frame(truth.entries[0])}. Give the truth that the prediction was "
                "made for, or remove the file."
            )
        if (first := matched.setdefault(true, entry)) is not entry:
            raise VoxtideError(
                f"{first.path} and {entry.path} both predict {_frame(true)}. Keep one of them."
            )
    return matched


def require_whole(frames: Sequence[Entry], matched: Mapping[Entry, Entry], path: Path) -> None:
    """Raise unless each of `frames` is predicted: leaving out the hard ones would raise a score."""
    if missing := [entry for entry in frames if entry not in matched]:
        more = f", nor for {len(missing) - 1:,} more" if len(missing) > 1 else ""
        raise VoxtideError(
            f"{path} has no prediction for {_frame(missing[0])} ({missing[0].path}){more}. "
            "Predict every frame of each scene that is scored, or name fewer scenes with --split."
        )


def plain(name: str) -> str:
    """Return a scene's or frame's name without its padding, so that 8 is 08."""
    return (name.lstrip("0") or "0") if is_number(name) else name.lower()


def _key(entry: Entry, is_one_scene: bool) -> tuple[str, str]:
    """A token is unique in its data set, and a number only in its scene."""
    needs_scene = is_number(entry.name) and not is_one_scene
    return plain(entry.scene) if needs_scene else "", plain(entry.name)


def _frame(entry: Entry) -> str:
    return f"frame {entry.name} of {entry.scene}" if entry.scene else f"frame {entry.name}"
