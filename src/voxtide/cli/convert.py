"""`voxtide convert`."""

from pathlib import Path
from typing import Literal

from voxtide.cli.progress import progress_bar


def convert_command(
    source: Path,
    /,
    *,
    out: Path,
    frame: int | None = None,
    coordinates: Literal["grid", "world"] | None = None,
    min_height_m: float | None = None,
    max_height_m: float | None = None,
    seen_height_m: float | None = None,
    road_z_m: float | None = None,
    free: bool = False,
    overwrite: bool = False,
) -> None:
    """Write a result as an OctoMap, a ROS map, an MCAP of ROS grids, or a PLY.

    Parameters
    ----------
    source
        An output folder, or one frame's .npz.
    out
        The file to write: .bt, .yaml or .pgm (both are written), .mcap or .ply.
    frame
        Write only this frame. By default the last, or in an MCAP all of them.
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
    """
    heights = {
        "min_height_m": min_height_m,
        "max_height_m": max_height_m,
        "seen_height_m": seen_height_m,
        "road_z_m": road_z_m,
    }
    given = {name: value for name, value in heights.items() if value is not None}
    with progress_bar("Converting") as progress:
        from voxtide.exports.columns import Band
        from voxtide.jobs.convert import convert_output

        done = convert_output(
            source,
            out,
            frame=frame,
            coordinates=coordinates,
            band=Band(**given) if given else None,
            free=free,
            overwrite=overwrite,
            progress=progress,
        )
    frames = f"frame {done.numbers[0]}" if len(done.numbers) == 1 else f"{len(done.numbers)} frames"
    print(f"Wrote {frames} to {' and '.join(map(str, done.paths))}. {done.note}")
