"""`voxtide diagnose`."""

import json as json_module
from pathlib import Path
from typing import Any

from voxtide.cli.flags import (
    READ,
    Device,
    Json,
    Model,
    ReadFlags,
)
from voxtide.cli.progress import progress_bar, tell

_DIGITS = {"iou": 1, "miou": 1, "flicker": 3}


def diagnose_command(
    log: Path | None = None,
    /,
    *,
    labels: Path | None = None,
    model: Model = None,
    frames: int = 40,
    device: Device = None,
    json: Json = False,
    read: ReadFlags = READ,
) -> None:
    """Compare a model with and without its memory, standing and moving, and under pose error.

    Parameters
    ----------
    log
        Any log that `predict` takes. By default, simulated drives.
    labels
        The folder that `label` made of the log. By default, the log is labelled first.
    frames
        How many frames to run on. A longer log gives its slowest and its fastest stretches.
    """
    with progress_bar("Diagnosing") as progress:
        from voxtide.jobs.diagnose import diagnose

        result = diagnose(
            log,
            labels,
            model=model,
            frames=frames,
            device=device,
            read=read,
            progress=progress,
            tell=tell,
        )
    if json:
        print(json_module.dumps(result, indent=2, allow_nan=False))
    else:
        _print_table(result)


def _print_table(result: dict[str, Any]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table("Ego", "Memory", box=box.SIMPLE_HEAD)
    for title in ("Pose error (m)", "Frames", "IoU", "mIoU", "Flicker"):
        table.add_column(title, justify="right")
    for row in result["rows"]:
        table.add_row(
            row["motion"],
            "on" if row["memory"] else "off",
            f"{row['pose_error_m']:.2f}",
            f"{row['frames']:,}",
            *("-" if row[key] is None else f"{row[key]:.{n}f}" for key, n in _DIGITS.items()),
        )
    Console(markup=False, emoji=False, highlight=False).print(
        f"{result['log']}, in percent", table, result["finding"]
    )
