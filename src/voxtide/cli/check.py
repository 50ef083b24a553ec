"""`voxtide check`."""

import json as json_module
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from voxtide.cli.flags import (
    READ,
    Json,
    ReadFlags,
)
from voxtide.cli.progress import progress_bar

if TYPE_CHECKING:
    from voxtide.checks.report import Report


def check_command(log: Path, /, *, json: Json = False, read: ReadFlags = READ) -> None:
    """List what a log holds and name its faults. Exits with 1 if a map of it would be wrong.

    Parameters
    ----------
    log
        Any log that `map` takes.
    """
    with progress_bar("Checking") as progress:
        from voxtide.jobs.check import check_log

        report = check_log(log, read, progress=progress)
    print(json_module.dumps(report.to_dict(), indent=2) if json else "\n".join(_lines(report)))
    if not report.ok:
        sys.exit(1)


def _lines(report: "Report") -> Iterator[str]:
    yield report.name
    if report.format:
        yield from (f"  {label:<9}{text}" for label, text in _contents(report))
    for fault in report.faults:
        yield f"\n{fault.severity}: {fault.cause}"
        yield from (f"  {part}" for part in (fault.evidence, fault.remedy) if part)
    if not report.faults:
        yield "\nThe log looks sound."
    elif report.ok:
        yield "\nThe log can be mapped."


def _contents(report: "Report") -> Iterator[tuple[str, str]]:
    yield "format", report.format
    yield "frames", f"{report.frames:,} over {report.duration_s:,.1f} s, at {report.rate_hz:.3g} Hz"
    yield "poses", f"{report.pose_source}, over {report.distance_m:,.1f} m"
    for name, lidar in report.lidars.items():
        body = f" ({lidar.on_body:,} on the ego's body, left out)" if lidar.on_body else ""
        yield "LiDAR", f"{name}: {lidar.sweeps:,} sweeps of {lidar.returns:,} returns{body}"
    for label, counts in (("cameras", report.cameras), ("boxes", report.boxes)):
        yield label, ", ".join(f"{name} ({count:,})" for name, count in counts.items()) or "none"
    yield "classes", ", ".join(report.classes) or "none"
    yield from (("note", note) for note in report.notes)
