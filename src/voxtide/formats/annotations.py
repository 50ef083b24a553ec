"""Occ3D's `annotations.json`: its splits, and each scene's frames, decoded only when asked for."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from voxtide.core.errors import VoxtideError
from voxtide.core.memory import require_memory
from voxtide.readers.files import reading

ANNOTATIONS = "annotations.json"
_T = TypeVar("_T")


class _Content(msgspec.Struct):
    scene_infos: dict[str, msgspec.Raw] = {}
    train_split: list[str] = []
    val_split: list[str] = []


class Annotations:
    """One file's splits and scenes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._decoding():
            require_memory(2 * path.stat().st_size, f"Reading {path}", "Give Occ3D's own file.")
            text = path.read_bytes().removeprefix(codecs.BOM_UTF8)
            content = msgspec.json.decode(text, type=_Content)
        self.scenes = content.scene_infos
        self.splits = {"train": content.train_split, "val": content.val_split}

    def frames(self, scene: str, record: type[_T]) -> dict[str, _T]:
        """Return a scene's frames by their tokens, each with the fields that `record` has."""
        with self._decoding():  # not strictly, since the timestamps are strings
            kind = dict[str, record]  # type: ignore[valid-type]
            return msgspec.json.decode(self.scenes[scene], type=kind, strict=False)

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        with reading(self._path):
            try:
                yield
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                raise VoxtideError(
                    f"{self._path} is not Occ3D's {ANNOTATIONS} in UTF-8: {error}. Restore it "
                    "from the download."
                ) from None
