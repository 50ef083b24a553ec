"""`voxtide map`."""

import time
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from voxtide.cli.many import SPREAD_DEFAULTS, SpreadFlags, finish_batch, note_alone
from voxtide.cli.progress import progress_bar, tell
from voxtide.cli.reading import READ_DEFAULTS, ReadFlags
from voxtide.cli.summary import map_summary
from voxtide.jobs.options import MapOptions

_MAP_DEFAULTS = MapOptions()


def map_command(
    log: Path,
    /,
    *more: Path,
    out: Path,
    options: Annotated[MapOptions, Parameter(name="*")] = _MAP_DEFAULTS,
    read: ReadFlags = READ_DEFAULTS,
    spread: SpreadFlags = SPREAD_DEFAULTS,
    check: Annotated[bool, Parameter(negative_bool="no-")] = True,
    threads: int | None = None,
    overwrite: bool = False,
) -> None:
    """Map a LiDAR log into an ego-centred occupancy grid for each frame.

    Parameters
    ----------
    log
        A folder of scans, a ROS bag or MCAP, or a KITTI, nuScenes or Argoverse 2 log.
    more
        More logs. Any path may also be a whole data set.
    out
        The output folder. Several logs get a folder each in it.
    check
        Check a sample of the frames first, and stop if the map would be wrong.
    threads
        Threads for each log's mapper. By default, the cores are shared out.
    overwrite
        Replace another result in the folder, or write beside other files.
    """
    start_s = time.perf_counter()
    from voxtide.jobs.many import find_many
    from voxtide.jobs.map import map_log, map_logs

    found = find_many([log, *more], read, out)
    common: dict[str, Any] = {
        "read": read,
        "check": check,
        "threads": threads,
        "overwrite": overwrite,
        "tell": tell,
    }
    if found.alone:
        note_alone(found, spread)
        with progress_bar("Mapping") as progress:
            summary = map_log(found.alone, out, options, progress=progress, **common)
        print(map_summary(summary, time.perf_counter() - start_s))
    else:
        with progress_bar("Mapping logs") as progress:
            batch = map_logs(found, out, options, spread=spread, progress=progress, **common)
        finish_batch(batch, "Mapped", time.perf_counter() - start_s)
