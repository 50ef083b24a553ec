"""An output folder as a lazy sequence."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import overload

from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy
from voxtide.store.frames import OPTIONAL, load_occupancy, load_timestamp_ns
from voxtide.store.layout import FRAMES, META, frame_number, frame_paths
from voxtide.store.meta import Meta, read_meta


@dataclass(frozen=True, repr=False)
class Output(Sequence[Occupancy]):
    """Stored frames in order, each read when it is asked for."""

    meta: Meta
    paths: tuple[Path, ...]
    layers: tuple[str, ...] = field(default=OPTIONAL, kw_only=True)

    @property
    def numbers(self) -> list[int]:
        """Each frame's number in its log. A file with another kind of name counts as 0."""
        return [frame_number(path) or 0 for path in self.paths]

    def caption(self, index: int) -> str:
        """Return what a picture calls one of the frames."""
        return f"frame {frame_number(self.paths[index]) or 0}"

    def read(self, index: int) -> Occupancy:
        """Read one frame."""
        return load_occupancy(self.paths[index], self.meta.grid, layers=self.layers)

    def only(self, *layers: str) -> "Output":
        """Return the same frames, to be read with no other optional layers than these."""
        return replace(self, layers=layers)

    def timestamps_ns(self) -> list[int]:
        """Read every frame's time, which is much quicker than reading the frames."""
        return [load_timestamp_ns(path) for path in self.paths]

    def take(self, indices: Iterable[int]) -> "Output":
        """Return the frames at `indices`, still unread."""
        return replace(self, paths=tuple(self.paths[index] for index in indices))

    def __len__(self) -> int:
        return len(self.paths)

    @overload
    def __getitem__(self, index: int) -> Occupancy: ...

    @overload
    def __getitem__(self, index: slice) -> "Output": ...

    def __getitem__(self, index: int | slice) -> "Occupancy | Output":
        if isinstance(index, slice):
            return self.take(range(len(self))[index])
        return self.read(index)

    def __repr__(self) -> str:
        return f"<output of {len(self)} frames on {self.meta.grid}>"


def open_output(path: str | PathLike[str]) -> Output:
    """Open an output folder, or one frame's `.npz` as a sequence of one."""
    path = Path(path)
    if path.is_file():
        meta_path = path.absolute().parent.parent / META
        if path.absolute().parent.name == FRAMES and meta_path.is_file():
            return Output(read_meta(meta_path), (path,))
        return Output(Meta(load_occupancy(path).grid), (path,))
    if not path.exists():
        raise VoxtideError(f"{path} does not exist. Give an output folder or one of its frames.")
    if path.name == FRAMES and (path.parent / META).is_file():
        path = path.parent
    if not (path / META).is_file():
        raise VoxtideError(
            f"{path} has no {META}, so it is not an output folder. If it is a log, first run "
            "`voxtide map LOG --out DIR`."
        )
    return Output(read_meta(path / META), tuple(frame_paths(path).values()))
