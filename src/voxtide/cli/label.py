"""`voxtide label`."""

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
from voxtide.cli.summary import label_summary
from voxtide.jobs.options import LabelOptions
from voxtide.labels.stages import Stages

_LABEL_DEFAULTS, _ALL_STAGES = LabelOptions(), Stages()


def label_command(
    log: LidarLog,
    /,
    *more: MoreLogs,
    out: Path,
    options: Annotated[LabelOptions, Parameter(name="*")] = _LABEL_DEFAULTS,
    stages: Annotated[Stages, Parameter(name="*", negative_bool="no-", group="Stages")] = (
        _ALL_STAGES
    ),
    read: ReadFlags = READ,
    spread: SpreadFlags = SPREAD,
    check: Check = True,
    threads: Threads = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn LiDAR logs into training labels, with or without boxes.

    Parameters
    ----------
    out
        The output folder. Several logs get a folder each in it, or share one benchmark's tree.
    """
    from voxtide.jobs.label import label_log, label_logs

    run_logs(
        ("Labelling", "Labelled"),
        (label_log, label_logs),
        label_summary,
        [log, *more],
        out,
        read,
        spread,
        options=options,
        stages=stages,
        check=check,
        threads=threads,
        overwrite=overwrite,
    )
