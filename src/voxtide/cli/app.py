"""The commands and their arguments."""

import re
import time
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from voxtide.cli.progress import progress_bar
from voxtide.cli.summary import map_summary
from voxtide.jobs.options import MapOptions

_MAP_DEFAULTS = MapOptions()


def _version() -> str:
    from importlib.metadata import version

    return version("voxtide")


def _flag(name: str) -> str:
    """`voxel_size_m` is `--voxel-size`: the help gives the unit."""
    return re.sub(r"_(m|s)$", "", name).replace("_", "-")


app = App(
    name="voxtide",
    help="3D occupancy over time from a sensor log: every voxel free, occupied or unobserved.",
    version=_version,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), name_transform=_flag),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)


@app.command(name="demo")
def demo_command(*, out: Path = Path("voxtide-demo"), overwrite: bool = False) -> None:
    """Map a small synthetic street, and say which file to open.

    Parameters
    ----------
    out
        The output folder. An earlier demo in it is replaced.
    overwrite
        Replace any other result in the folder, or write beside other files.
    """
    start_s = time.perf_counter()
    with progress_bar("Mapping") as progress:
        from voxtide.jobs.demo import run_demo

        summary = run_demo(out, overwrite=overwrite, progress=progress)
    print(map_summary(summary, time.perf_counter() - start_s))


@app.command(name="map")
def map_command(
    log: Path,
    /,
    *,
    out: Path,
    options: Annotated[MapOptions, Parameter(name="*")] = _MAP_DEFAULTS,
    threads: int | None = None,
    overwrite: bool = False,
) -> None:
    """Map a LiDAR log into an ego-centred occupancy grid for each frame.

    Parameters
    ----------
    log
        A KITTI raw drive, a KITTI odometry sequence, or a folder of scans with poses.txt.
    out
        The output folder.
    threads
        Threads for the mapper. By default, one for each core.
    overwrite
        Replace another result in the folder, or write beside other files.
    """
    start_s = time.perf_counter()
    with progress_bar("Mapping") as progress:
        from voxtide.jobs.map import map_log

        summary = map_log(
            log, out, options, threads=threads, overwrite=overwrite, progress=progress
        )
    print(map_summary(summary, time.perf_counter() - start_s))


@app.command(name="view")
def view_command(
    source: Path,
    /,
    *,
    out: Path,
    frame: int | None = None,
    camera: str | None = None,
    log: Path | None = None,
) -> None:
    """Draw a result as an offline page, a picture or an animation.

    Parameters
    ----------
    source
        An output folder, or one frame's .npz.
    out
        The file to write: .html, .png, .webp or .gif.
    frame
        Draw only this frame; -1 is the last, which a PNG shows by default.
    camera
        The camera to draw over. By default, the log's first.
    log
        The source log, for its camera pictures, if it has moved since it was mapped.
    """
    with progress_bar("Drawing") as progress:
        from voxtide.jobs.view import view_output

        view_output(source, out, frame=frame, camera=camera, log=log, progress=progress)
    print(f"Open {out}")
