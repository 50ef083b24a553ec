"""`voxtide convert`: stored frames in, another tool's format out."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy
from voxtide.exports import ros_map
from voxtide.exports.columns import Band
from voxtide.exports.files import Coordinates
from voxtide.exports.flatten import upright
from voxtide.exports.octomap import write_octomap
from voxtide.exports.ply import write_ply
from voxtide.exports.ros_bag import TOPIC, write_mcap
from voxtide.ground.road import without_interior
from voxtide.ground.terrain import survey
from voxtide.jobs.progress import Progress, no_progress, reported
from voxtide.jobs.selection import open_frames
from voxtide.jobs.sparing import spare_inputs
from voxtide.store.files import make_way, naming, scratch_path
from voxtide.store.reader import Output


@dataclass(frozen=True)
class Converted:
    """What was written, and what its reader needs to know."""

    paths: tuple[Path, ...]
    numbers: list[int]
    """The frames' numbers in their log."""
    note: str


@dataclass(frozen=True)
class _Job:
    output: Output
    out: Path
    coordinates: Coordinates | None
    band: Band
    free: bool
    overwrite: bool
    progress: Progress


@dataclass(frozen=True)
class _Format:
    write: Callable[[_Job], str]
    options: tuple[str, ...]
    layers: tuple[str, ...] = ("top_m", "interior")
    """The optional ones that it reads."""
    is_sequence: bool = False
    paths: Callable[[Path], tuple[Path, ...]] = lambda out: (out,)


def convert_output(
    source: str | PathLike[str],
    out: str | PathLike[str],
    *,
    frame: int | None = None,
    coordinates: Coordinates | None = None,
    band: Band | None = None,
    free: bool = False,
    overwrite: bool = False,
    source_format: str | None = None,
    progress: Progress = no_progress,
) -> Converted:
    """Write an output folder, one `.npz` or labels to `out`, whose suffix names the format.

    `frame` picks one frame by its number, or from the end if negative. Without it an MCAP holds
    every frame, and the other formats the last.
    """
    out = Path(out)
    kind = _FORMATS.get(out.suffix.lower())
    if kind is None or out.is_dir():
        raise VoxtideError(
            f"Cannot convert to {out}. Name a file ending in {', '.join(_FORMATS)}. "
            "For a folder of labels, give --format."
        )
    for option, given in ((_COORDINATES, coordinates), (_BAND, band), (_FREE, free)):
        if given and option not in kind.options:
            takers = ", ".join(s for s, other in _FORMATS.items() if option in other.options)
            raise VoxtideError(f"{option} is for {takers}. Leave it out to write {out}.")
    make_way(out)
    frame = -1 if frame is None and not kind.is_sequence else frame
    output = open_frames(source, frame, source_format).only(*kind.layers)
    for path in kind.paths(out):
        spare_inputs(path, output)
    out.parent.mkdir(parents=True, exist_ok=True)
    with naming(out):
        note = kind.write(_Job(output, out, coordinates, band or Band(), free, overwrite, progress))
    return Converted(kind.paths(out), output.numbers, note)


def _octomap(job: _Job) -> str:
    return str(write_octomap(job.output[0], job.out, coordinates=job.coordinates or "grid"))


def _ply(job: _Job) -> str:
    frame, names = job.coordinates or "world", job.output.meta.class_names
    count = write_ply(job.output[0], job.out, coordinates=frame, free=job.free, class_names=names)
    return f"{count:,} voxels in the {frame}'s frame."


def _ros_map(job: _Job) -> str:
    occupancy = job.output[0]
    ros_map.write_ros_map(occupancy, job.out, band=job.band, overwrite=job.overwrite)
    return f"In the world's frame. {_band_note(occupancy, job.band)}"


def _mcap(job: _Job) -> str:
    # The bag is built beside its path, here in a folder that `make_way` can find after a kill.
    bag = scratch_path(job.out) / job.out.name
    bag.parent.mkdir()
    try:
        write_mcap(reported(job.output, len(job.output), job.progress), bag, band=job.band)
        bag.replace(job.out)
    finally:
        shutil.rmtree(bag.parent, ignore_errors=True)
    return f"{TOPIC} and /tf, in the frame map. {_band_note(job.output[-1], job.band)}"


def _band_note(occupancy: Occupancy, band: Band) -> str:
    if not survey(upright(without_interior(occupancy)), band.road_z_m).road.found:
        return "No road was found, so every height counts; --road-z says where it is."
    return (
        f"Obstacles are {band.min_height_m:g} to {band.max_height_m:g} m above the road, and free "
        f"cells were seen to {min(band.seen_height_m, band.max_height_m):g} m."
    )


_COORDINATES, _BAND, _FREE = "--coordinates", "A height band", "--free"
_FORMATS = {
    ".bt": _Format(_octomap, (_COORDINATES,)),
    **dict.fromkeys(ros_map.SUFFIXES, _Format(_ros_map, (_BAND,), paths=ros_map.map_paths)),
    ".mcap": _Format(_mcap, (_BAND,), is_sequence=True),
    ".ply": _Format(_ply, (_COORDINATES, _FREE), ("top_m", "interior", "semantics", "flow_mps")),
}
