"""`voxtide map`."""

import time
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from voxtide.cli.progress import progress_bar, tell
from voxtide.cli.reading import READ_DEFAULTS, ReadFlags
from voxtide.cli.summary import map_summary
from voxtide.jobs.options import MapOptions

_MAP_DEFAULTS = MapOptions()


def map_command(
    log: Path,
    /,
    *,
    out: Path,
    options: Annotated[MapOptions, Parameter(name="*")] = _MAP_DEFAULTS,
    read: ReadFlags = READ_DEFAULTS,
    check: Annotated[bool, Parameter(negative_bool="no-")] = True,
    threads: int | None = None,
    overwrite: bool = False,
) -> None:
    """Map a LiDAR log into an ego-centred occupancy grid for each frame.

    Parameters
    ----------
    log
        A folder of scans, a ROS bag or MCAP, or a KITTI, nuScenes or Argoverse 2 log.
    out
        The output folder.
    check
        Check a sample of the frames first, and stop if the map would be wrong.
    threads
        Threads for the mapper. By default, one for each core.
    overwrite
        Replace another result in the folder, or write beside other files.
    """
    start_s = time.perf_counter()
    with progress_bar("Mapping") as progress:
        from voxtide.jobs.map import map_log

        summary = map_log(
            log,
            out,
            options,
            read=read,
            check=check,
            threads=threads,
            overwrite=overwrite,
            progress=progress,
            tell=tell,
        )
    print(map_summary(summary, time.perf_counter() - start_s))
