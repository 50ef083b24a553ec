"""Writing a plain folder log that is whole, or else refuses to open."""

import filecmp
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Camera, Frame, Sweep
from voxtide.core.log import Log
from voxtide.store.claim import REMEDY, holding, require_empty, require_folder
from voxtide.store.files import naming, remove_scratch, scratch_path
from voxtide.store.plain import layout
from voxtide.store.plain.contents import camera_contents, sweep_contents
from voxtide.store.plain.layout import BOXES, POSES, RIG, TIMES
from voxtide.store.plain.rig import RigSketch
from voxtide.store.plain.tables import BOX_COLUMNS, box_cells, csv_text, pose_line, time_line

_GATES = (POSES, TIMES)
"""The rig names them, so the log does not open while they are away."""


@contextmanager
def write_log(
    folder: Path, log: Log, *, overwrite: bool = False, beside: Collection[str] = ()
) -> Iterator["LogWriter"]:
    """Hold `folder` for `log`'s frames, which appear when the block is left without an error.

    `beside` names what else the caller keeps in the folder.
    """
    with holding(folder, lambda: _check_claim(folder, overwrite, beside), remove_scratch):
        writer = LogWriter(folder, log, overwrite)
        yield writer
        writer.publish()


@dataclass(frozen=True)
class EncodedFrame:
    """A frame with the bytes of each sensor's files."""

    frame: Frame
    contents: list[tuple[Sweep | Camera, dict[str, bytes]]]


class LogWriter:
    """Takes a log's frames in order, and keeps their files hidden until it has them all.

    Every sensor is saved at its frame's time. Without `overwrite`, the files of an earlier log must
    be those that this one makes.
    """

    def __init__(self, folder: Path, log: Log, overwrite: bool) -> None:
        self._folder, self._overwrite = folder, overwrite
        self._hidden = scratch_path(folder / "log")
        self._rig, self._frames_done, self._has_boxes = RigSketch(log), 0, False
        self._names: set[str] = set()
        self._is_withdrawn = False

    @staticmethod
    def encode(frame: Frame) -> EncodedFrame:
        """Do the slow part of saving a frame, on any thread."""
        sweeps = [(sweep, sweep_contents(sweep)) for sweep in frame.sweeps]
        return EncodedFrame(frame, [*sweeps, *((c, camera_contents(c)) for c in frame.cameras)])

    def append(self, encoded: EncodedFrame) -> None:
        """Store the next frame."""
        frame, number = encoded.frame, self._frames_done
        files = {layout.frame_file("", "scans", number): b""}  # a frame needs a scan, even of none
        for source, contents in encoded.contents:
            place = self._rig.place_of(source, frame, contents)
            files |= {layout.frame_file(place, kind, number): c for kind, c in contents.items()}
        for name, content in files.items():
            self._add(name, content)
            self._require_same(name)
        self._add(POSES, pose_line(frame.world_from_ego @ self._rig.ego_from_lidar).encode())
        self._add(TIMES, time_line(frame.timestamp_ns).encode())
        if frame.boxes:
            header = [] if self._has_boxes else [["frame", *BOX_COLUMNS]]
            rows = [[number, *box_cells(box)] for box in frame.boxes]
            self._add(BOXES, csv_text([*header, *rows]).encode())
            self._has_boxes = True
        self._frames_done += 1

    def withdraw(self) -> None:
        """After the last frame, close any earlier log, so that what goes with it can change too."""
        if self._is_withdrawn:
            return
        self._add(RIG, self._rig.text(self._has_boxes).encode())
        earlier = layout.saved_files(self._folder)
        for name in sorted((earlier - self._names) | (earlier & set(layout.NAMES))):
            self._require_same(name)
        if self._overwrite:
            for name in [*_GATES, *(earlier - {RIG})]:
                (self._folder / name).unlink(missing_ok=True)
            places = {place for name in earlier for place in Path(name).parents[:-1]}
            for place in sorted(places, reverse=True):
                with suppress(OSError):  # it holds a user's file
                    (self._folder / place).rmdir()
        self._is_withdrawn = True

    def publish(self) -> None:
        """Move the files into place, the rig first and what lets the log open last."""
        self.withdraw()
        for name in [RIG, *(self._names - {RIG, *_GATES}), *_GATES]:
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._hidden / name).replace(self._folder / name)

    def _add(self, name: str, content: bytes) -> None:
        path = self._hidden / name
        with naming(self._folder / name):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                file.write(content)
        self._names.add(name)

    def _require_same(self, name: str) -> None:
        path = self._folder / name
        if self._overwrite or not path.exists():
            return
        if name not in self._names or not filecmp.cmp(path, self._hidden / name, shallow=False):
            raise VoxtideError(
                f"{path} differs from what this run makes: the options, the file or voxtide have "
                f"changed since it was written. {REMEDY}"
            )


def _check_claim(folder: Path, overwrite: bool, beside: Collection[str]) -> None:
    require_folder(folder)
    if layout.is_saved_log(folder):
        return
    for path in sorted(folder.glob("[!.]*")):
        if path.name.lower() in layout.NAMES and path.name not in beside:
            raise VoxtideError(
                f"{path} is in the way, and is not part of a log that voxtide wrote. Move it, or "
                "choose another --out folder."
            )
    if not overwrite:
        require_empty(folder, beside)
