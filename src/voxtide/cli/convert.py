"""`voxtide convert`."""

from functools import partial
from pathlib import Path
from typing import Literal

from voxtide.cli.flags import (
    Frames,
    SourceFormat,
)
from voxtide.cli.progress import progress_bar
from voxtide.core.errors import VoxtideError


def convert_command(
    source: Frames,
    /,
    *,
    out: Path,
    format: str | None = None,
    frame: int | None = None,
    coordinates: Literal["grid", "world"] | None = None,
    min_height_m: float | None = None,
    max_height_m: float | None = None,
    seen_height_m: float | None = None,
    road_z_m: float | None = None,
    free: bool = False,
    overwrite: bool = False,
    source_format: SourceFormat = None,
) -> None:
    """Write a result as an OctoMap, a ROS map or bag, a PLY, or a benchmark's labels.

    Parameters
    ----------
    out
        The file to write: .bt, .yaml or .pgm (both are written), .mcap or .ply. With --format,
        a folder.
    format
        Write labels: occ3d, occ3d-prediction, occ3d-waymo, openocc, surroundocc, openoccupancy,
        semantickitti, semantickitti-prediction or voxtide.
    frame
        Write only this frame. By default the last, or in an MCAP or with --format all of them.
    coordinates
        The frame of a .bt (by default the grid's) or a .ply (by default the world's).
    min_height_m
        In a 2D map, anything lower above the road is no obstacle. By default 0.2 m.
    max_height_m
        Nor is anything higher than this. By default 2 m.
    seen_height_m
        A free cell of a 2D map was seen up to this height. By default 1.5 m.
    road_z_m
        Take the road as level at this z of the grid, in metres, and do not look for it.
    free
        Add the free voxels to a .ply, with a state property.
    overwrite
        Replace the other file of a .yaml and .pgm pair even if it is not as voxtide wrote it.
        With --format, write into a folder that holds other files, replacing any of the same name.
    """
    heights = {
        "min_height_m": min_height_m,
        "max_height_m": max_height_m,
        "seen_height_m": seen_height_m,
        "road_z_m": road_z_m,
    }
    given = {name: value for name, value in heights.items() if value is not None}
    if format is not None and (given or coordinates or free):
        raise VoxtideError("Heights, --coordinates and --free are not for labels. Leave them out.")
    with progress_bar("Converting") as progress:
        from voxtide.exports.columns import Band
        from voxtide.jobs.convert import convert_output
        from voxtide.jobs.convert_labels import convert_labels

        if format is None:
            band = Band(**given) if given else None
            convert = partial(convert_output, coordinates=coordinates, band=band, free=free)
        else:
            convert = partial(convert_labels, format=format)
        done = convert(
            source,
            out,
            frame=frame,
            overwrite=overwrite,
            source_format=source_format,
            progress=progress,
        )
    frames = f"frame {done.numbers[0]}" if len(done.numbers) == 1 else f"{len(done.numbers)} frames"
    print(f"Wrote {frames} to {' and '.join(map(str, done.paths))}. {done.note}".rstrip())
