"""Writing an output folder without losing what was there."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy
from voxtide.store.claim import REMEDY, check_claim, earlier_result, holding
from voxtide.store.files import naming, remove_scratch, scratch_path, write_whole
from voxtide.store.frames import encode_occupancy
from voxtide.store.layout import FRAMES, META, frame_path, frame_paths
from voxtide.store.meta import Meta, write_meta


@contextmanager
def write_output(
    folder: Path, meta: Meta, *, overwrite: bool = False, beside: Collection[str] = ()
) -> Iterator["OutputWriter"]:
    """Hold `folder` for one run. Leaving the block without an error marks the result finished.

    `beside` names what else the caller keeps in the folder.
    """
    with holding(folder, lambda: check_claim(folder, meta, overwrite, beside), _tidy):
        writer = OutputWriter(folder, meta, overwrite)
        yield writer
        writer.finish()


class OutputWriter:
    """Takes one run's frames in order, from one thread at a time.

    A run that repeats an earlier one adds the missing frames and compares the others, which tells
    exactly whether the log has changed. A run that replaces an earlier one keeps its files hidden
    until it has them all, so that its failure costs nothing.
    """

    def __init__(self, folder: Path, meta: Meta, overwrite: bool) -> None:
        self.folder, self.frames_done = folder, 0
        self.meta = meta
        self._earlier_frames = dict.fromkeys(self._frame_files())
        self._replacing = overwrite and bool(self._earlier_frames)
        self._hidden: list[Path] = []
        self._begun = False

    @property
    def has_new_frames(self) -> bool:
        """Whether the folder shows any frame that it did not before this run."""
        return self._begun

    def append(self, occupancy: Occupancy) -> None:
        """Store the next frame."""
        if occupancy.grid != self.meta.grid:
            raise VoxtideError(f"A frame on {occupancy.grid} cannot join {self.meta.grid}.")
        for path, content in self._encode(occupancy).items():
            if self._replacing or path not in self._earlier_frames:
                self._write(path, content)
            elif path.read_bytes() != content:
                raise VoxtideError(
                    f"{path} differs from what this run makes: the log, the file or voxtide has "
                    f"changed since it was written. {REMEDY}"
                )
        self.frames_done += 1

    def attach(self, name: str, content: bytes) -> None:
        """Store one of the files that the run's `Meta` names."""
        if self._replacing:
            self._write(self.folder / name, content)
        else:
            write_whole(self.folder / name, content)

    @contextmanager
    def attach_text(self, name: str) -> Iterator[TextIO]:
        """Do the same for a text that is written bit by bit. It appears when the block ends."""
        path = self.folder / name
        with (
            naming(path),
            scratch_path(path).open("w", encoding="utf-8", errors="replace", newline="") as file,
        ):
            yield file
        if self._replacing:
            self._hidden.append(path)
        else:
            scratch_path(path).replace(path)

    def finish(self) -> None:
        """Put any hidden files in the place of the earlier result, and mark the run finished."""
        if self._replacing:
            begin_result(self.folder, self.meta, list(self._earlier_frames))
            for path in self._hidden:
                scratch_path(path).replace(path)
        write_meta(replace(self.meta, finished=True), self.folder / META)

    def _frame_files(self) -> Iterable[Path]:
        """Return the files that hold frames now, in order."""
        return frame_paths(self.folder).values()

    def _encode(self, occupancy: Occupancy) -> dict[Path, bytes]:
        """Return the next frame's files."""
        return {frame_path(self.folder, self.frames_done): encode_occupancy(occupancy)}

    def _write(self, path: Path, content: bytes) -> None:
        if not (self._replacing or self._begun):
            begin_result(self.folder, self.meta)
            self._begun = True
        path.parent.mkdir(parents=True, exist_ok=True)
        if self._replacing:
            with naming(path):
                scratch_path(path).write_bytes(content)
            self._hidden.append(path)
        else:
            write_whole(path, content)


def begin_result(folder: Path, meta: Meta, stale_frames: Sequence[Path] = ()) -> None:
    """Take a held folder over, in such an order that `meta.json` is true at every step."""
    if earlier := earlier_result(folder):
        write_meta(replace(earlier, finished=False), folder / META)
        stale_files = [path for path in folder.iterdir() if path.name in earlier.files]
        for path in [*stale_files, *reversed(stale_frames)]:
            path.unlink()
    write_meta(replace(meta, finished=False), folder / META)


def _tidy(folder: Path) -> None:
    remove_scratch(folder, folder / FRAMES)
