"""`voxtide label`."""

import time
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from voxtide.cli.many import SPREAD_DEFAULTS, SpreadFlags, finish_batch, note_alone
from voxtide.cli.progress import progress_bar, tell
from voxtide.cli.reading import READ_DEFAULTS, ReadFlags
from voxtide.cli.summary import label_summary
from voxtide.jobs.options import LabelOptions
from voxtide.labels.stages import Stages

_LABEL_DEFAULTS, _ALL_STAGES = LabelOptions(), Stages()


def label_command(
    log: Path,
    /,
    *more: Path,
    out: Path,
    options: Annotated[LabelOptions, Parameter(name="*")] = _LABEL_DEFAULTS,
    stages: Annotated[Stages, Parameter(name="*", negative_bool="no-", group="Stages")] = (
        _ALL_STAGES
    ),
    read: ReadFlags = READ_DEFAULTS,
    spread: SpreadFlags = SPREAD_DEFAULTS,
    check: Annotated[bool, Parameter(negative_bool="no-")] = True,
    threads: int | None = None,
    overwrite: bool = False,
) -> None:
    """Turn LiDAR logs into training labels, with or without boxes.

    Parameters
    ----------
    log
        A folder of scans, a ROS bag or MCAP, or a KITTI, nuScenes or Argoverse 2 log.
    more
        More logs. Any path may also be a whole data set.
    out
        The output folder. Several logs get a folder each in it, or share one benchmark's tree.
    check
        Check a sample of the frames first, and stop if the labels would be wrong.
    threads
        Threads for each log. By default, its share of the cores.
    overwrite
        Replace another result in the folder, or write beside other files.
    """
    start_s = time.perf_counter()
    from voxtide.jobs.label import label_log, label_logs
    from voxtide.jobs.many import find_many

    found = find_many([log, *more], read, out)
    shared: dict[str, Any] = {"stages": stages, "read": read, "check": check, "tell": tell}
    shared |= {"threads": threads, "overwrite": overwrite}
    if found.alone:
        note_alone(found, spread)
        with progress_bar("Labelling") as progress:
            summary = label_log(found.alone, out, options, progress=progress, **shared)
        print(label_summary(summary, time.perf_counter() - start_s))
        return
    with progress_bar("Labelling logs") as progress:
        batch = label_logs(found, out, options, spread=spread, progress=progress, **shared)
    finish_batch(batch, "Labelled", time.perf_counter() - start_s)
