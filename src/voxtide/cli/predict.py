"""`voxtide predict`."""

from functools import partial
from pathlib import Path
from typing import Literal

from voxtide.cli.flags import (
    READ,
    SPREAD,
    Check,
    Device,
    LidarLog,
    Model,
    MoreLogs,
    Overwrite,
    ReadFlags,
    SpreadFlags,
    Threads,
)
from voxtide.cli.many import run_logs
from voxtide.cli.summary import predict_summary


def predict_command(
    log: LidarLog,
    /,
    *more: MoreLogs,
    out: Path,
    model: Model = None,
    format: Literal["voxtide", "occ3d"] = "voxtide",
    device: Device = None,
    plan_from_log: bool = False,
    read: ReadFlags = READ,
    spread: SpreadFlags = SPREAD,
    check: Check = True,
    threads: Threads = None,
    overwrite: Overwrite = False,
) -> None:
    """Run a temporal occupancy network on a log.

    Parameters
    ----------
    out
        The output folder. Several logs get a folder each in it, or share it for a challenge.
    format
        Our own output folder, or Occ3D's challenge files, which call unseen space free.
    plan_from_log
        Tell a model that takes a plan where the ego really went. By default it gets no plan.
    """
    from voxtide.jobs.predict import predict_log, predict_logs

    run_logs(
        ("Predicting", "Predicted"),
        (predict_log, predict_logs),
        partial(predict_summary, out=out),
        [log, *more],
        out,
        read,
        spread,
        model=model,
        format=format,
        device=device,
        plan_from_log=plan_from_log,
        check=check,
        threads=threads,
        overwrite=overwrite,
    )
