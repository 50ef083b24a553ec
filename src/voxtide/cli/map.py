"""`voxtide map`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from voxtide.cli.flags import (
    READ,
    SPREAD,
    Check,
    LidarLog,
    MoreLogs,
    Overwrite,
    ReadFlags,
    SpreadFlags,
    Threads,
)
from voxtide.cli.many import run_logs
from voxtide.cli.summary import map_summary
from voxtide.jobs.options import MapOptions

_MAP_DEFAULTS = MapOptions()


def map_command(
    log: LidarLog,
    /,
    *more: MoreLogs,
    out: Path,
    options: Annotated[MapOptions, Parameter(name="*")] = _MAP_DEFAULTS,
    read: ReadFlags = READ,
    spread: SpreadFlags = SPREAD,
    check: Check = True,
    threads: Threads = None,
    overwrite: Overwrite = False,
) -> None:
    """Map a LiDAR log into an ego-centred occupancy grid for each frame.

    Parameters
    ----------
    out
        The output folder. Several logs get a folder each in it.
    """
    from voxtide.jobs.map import map_log, map_logs

    run_logs(
        ("Mapping", "Mapped"),
        (map_log, map_logs),
        map_summary,
        [log, *more],
        out,
        read,
        spread,
        options=options,
        check=check,
        threads=threads,
        overwrite=overwrite,
    )
