"""`voxtide convert --format`: labels of any format in, a tree of another out."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from os import PathLike
from pathlib import Path

from voxtide.core.ahead import ahead
from voxtide.core.benchmarks import Benchmark
from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy, State
from voxtide.formats import FORMATS, Entry, Labels, open_labels, own, to_benchmark
from voxtide.formats.registry import OWN, check_name
from voxtide.formats.writer import TreeWriter
from voxtide.jobs.convert import Converted
from voxtide.jobs.progress import Progress, no_progress, reported
from voxtide.jobs.selection import frame_index, frame_numbers
from voxtide.store.claim import require_empty
from voxtide.store.files import make_way
from voxtide.store.meta import Meta
from voxtide.store.writer import write_output

_NO_SCENE = "scene-0000"


def convert_labels(
    source: str | PathLike[str],
    out: str | PathLike[str],
    format: str,
    *,
    source_format: str | None = None,
    frame: int | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Converted:
    """Write every frame of `source`, or the one numbered `frame`, into the folder `out`."""
    check_name(format)
    out, labels = Path(out), open_labels(source, format=source_format)
    _check_out(out, labels)
    numbers = frame_numbers(labels)
    if frame is not None:
        index = frame_index(numbers, frame, source)
        labels, numbers = replace(labels, entries=(labels.entries[index],)), [numbers[index]]
    frames = iter(reported(ahead(map(labels.read, labels.entries), 2), len(labels), progress))
    job, notes = ascii((Path(source).expanduser().resolve(), source_format, format, frame)), []
    if format == OWN and len({entry.scene for entry in labels.entries}) == 1:
        _write_output(labels, labels.entries, frames, out, overwrite)
    elif format == OWN:
        with _begun(out, job, overwrite):
            for scene, entries in groupby(labels.entries, lambda entry: entry.scene):
                _write_output(labels, list(entries), frames, out / Path(scene).name, overwrite)
    else:
        with _begun(out, job, overwrite):
            notes = _write_tree(labels, frames, TreeWriter(out, FORMATS[format], overwrite), format)
    return Converted((out,), numbers, " ".join(notes))


@contextmanager
def _begun(out: Path, job: str, overwrite: bool) -> Iterator[None]:
    """Mark a tree until it is whole, so that the same job may finish what a stopped one left."""
    mark = out / f".voxtide-unfinished-{hashlib.sha256(job.encode()).hexdigest()[:16]}"
    if not (overwrite or mark.exists()):
        require_empty(out)
    make_way(mark)
    out.mkdir(parents=True, exist_ok=True)
    mark.touch()
    yield
    mark.unlink(missing_ok=True)


def _check_out(out: Path, labels: Labels) -> None:
    if out.is_file():
        raise VoxtideError(f"{out} is a file. With --format, give a folder for --out.")
    first = labels.entries[0].path
    places = first.resolve(), first.parent.resolve()
    if any(place.is_relative_to(out.resolve()) for place in places):
        raise VoxtideError(f"{out} holds the input. Choose another --out folder.")


def _write_tree(
    labels: Labels, frames: Iterator[Occupancy], writer: TreeWriter, format: str
) -> list[str]:
    """Return what the reader of the tree should be told."""
    benchmark = writer.format.benchmark
    notes: set[str] = set()
    for entry, occupancy in zip(labels.entries, frames, strict=True):
        meta, class_names = labels.metas.get(entry.path.parent), labels.benchmark.class_names
        if meta and meta.command not in ("", "convert"):
            occupancy = _from_the_road(occupancy, benchmark, notes)
        if occupancy.semantics is None and benchmark.class_names[0] in ("others", "general_object"):
            occupancy = replace(occupancy, semantics=occupancy.state * 0)
            class_names = benchmark.class_names
            notes.add(f"The source has no classes, so what is occupied is {class_names[0]}.")
        try:
            placed = to_benchmark(occupancy, class_names or benchmark.class_names, benchmark)
            writer.write(placed, benchmark.class_names, entry.scene or _NO_SCENE, entry.name)
        except VoxtideError as error:
            raise VoxtideError(f"Cannot convert {entry.path}: {error}") from error
        if occupancy.forecast is not None:
            notes.add(f"The {format} format holds no forecast, so it is left out.")
        if not writer.format.keeps_unobserved and (placed.state == State.UNOBSERVED.value).any():
            notes.add(f"The {format} format cannot say unobserved: that space now reads as free.")
    return sorted(notes)


def _from_the_road(occupancy: Occupancy, benchmark: Benchmark, notes: set[str]) -> Occupancy:
    """Move the ego's origin down to the road, where Occ3D's is.

    Our commands use Occ3D's grid, lowered by the height of the log's own origin.
    """
    grid, wanted = occupancy.grid, benchmark.grid
    if wanted is None or wanted == grid or benchmark.frame != "ego":
        return occupancy
    if replace(grid, lower_m=(*grid.lower_m[:2], wanted.lower_m[2])) != wanted:
        return occupancy
    height_m = wanted.lower_m[2] - grid.lower_m[2]
    notes.add(f"Heights are from the road, at z = {-height_m:.2f} m of the source.")
    return replace(occupancy, grid=wanted)


def _write_output(
    labels: Labels,
    entries: Sequence[Entry],
    frames: Iterator[Occupancy],
    out: Path,
    overwrite: bool,
) -> None:
    with write_output(out, _describe(labels, entries), overwrite=overwrite) as writer:
        for _ in entries:
            writer.append(next(frames))


def _describe(labels: Labels, entries: Sequence[Entry]) -> Meta:
    benchmark, first = labels.benchmark, entries[0]
    earlier = labels.metas.get(first.path.parent)
    return Meta(
        benchmark.grid or labels.metas[first.path.parent].grid,
        benchmark.class_names,
        command="convert",
        options={
            own.SCENE: first.scene,
            own.ORDERED: labels.ordered,
            own.NAMES: [entry.name for entry in entries],
        },
        log_name=earlier.log_name if earlier else f"{benchmark.title} {first.scene}".strip(),
        credit=earlier.credit if earlier else "",
        frame_count=len(entries),
    )
