"""The stored frames that `--frame` picks, from an output folder or a set of labels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy
from voxtide.formats import Entry, Labels, open_labels
from voxtide.formats.registry import OWN
from voxtide.store.meta import Meta
from voxtide.store.reader import Output, open_output


@dataclass(frozen=True, repr=False)
class _LabelFrames(Output):
    """Labels of any format, seen as an output folder is."""

    labels: Labels
    by_number: tuple[tuple[int, Entry], ...]

    @property
    def numbers(self) -> list[int]:
        return [number for number, _ in self.by_number]

    def caption(self, index: int) -> str:
        entry = self.by_number[index][1]
        return f"{entry.scene} frame {entry.name.rpartition('__')[2]}".lstrip()

    def timestamps_ns(self) -> list[int]:
        return super().timestamps_ns() if self.labels.format == OWN else [0] * len(self)

    def take(self, indices: Iterable[int]) -> "_LabelFrames":
        chosen = tuple(self.by_number[index] for index in indices)
        return replace(self, paths=tuple(entry.path for _, entry in chosen), by_number=chosen)

    def read(self, index: int) -> Occupancy:
        return self.labels.read(self.by_number[index][1])


def open_frames(
    source: str | PathLike[str], frame: int | None, source_format: str | None = None
) -> Output:
    """Open one frame by its number, or from the end if negative, or all of them for None."""
    labels = open_labels(source, format=source_format)
    output = _as_output(labels, Path(source))
    return output if frame is None else output.take([frame_index(output.numbers, frame, source)])


def frame_index(numbers: list[int], frame: int, source: str | PathLike[str]) -> int:
    """Return where the frame with this number is, or count from the end if it is negative."""
    if frame not in numbers and not -len(numbers) <= frame < 0:
        raise VoxtideError(
            f"{source} has no frame {frame}. Choose one from {numbers[0]} to {numbers[-1]}."
        )
    return frame if frame < 0 else numbers.index(frame)


def frame_numbers(labels: Labels) -> list[int]:
    """Return the frames' own numbers, or their positions where names are tokens or repeat."""
    numbers = [entry.number for entry in labels.entries if entry.number is not None]
    return numbers if len(set(numbers)) == len(labels) else list(range(len(labels)))


def _as_output(labels: Labels, source: Path) -> Output:
    first, benchmark = labels.entries[0].path, labels.benchmark
    if len(labels.metas) == 1:
        return open_output(first if source.is_file() else first.parent)
    grid = benchmark.grid or labels.metas[first.parent].grid
    title = "" if labels.format == OWN else benchmark.title
    credit = next((meta.credit for meta in labels.metas.values()), "")
    meta = Meta(grid, benchmark.class_names, log_name=title, credit=credit)
    by_number = tuple(zip(frame_numbers(labels), labels.entries, strict=True))
    return _LabelFrames(meta, tuple(entry.path for entry in labels.entries), labels, by_number)
