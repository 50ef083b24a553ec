"""The whole job."""

from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.core.vehicle import Caution, Vehicle
from voxtide.jobs.plan.folder import COSTMAPS, LIMITS, check_folder, limits_csv, write_plan
from voxtide.jobs.plan.replay import Replay
from voxtide.jobs.progress import Progress, no_progress, reported
from voxtide.store.claim import holding
from voxtide.store.files import remove_scratch
from voxtide.store.layout import FRAMES, PAGE
from voxtide.store.meta import Meta
from voxtide.store.reader import open_output
from voxtide.view.plan.page import page
from voxtide.view.plan.rows import Row, kept_share, worst_frames

_VEHICLE, _CAUTION = Vehicle(), Caution()


@dataclass(frozen=True)
class PlanSummary:
    """What a run found."""

    rows: list[Row]
    """Those of `limits.csv`."""
    share: float | None
    """Of moving frames, those whose limit is the cap or 70% of the driver's speed or more."""
    worst: list[Row]
    """Moving frames with the lowest limit against the driver's speed, worst first."""
    limits: Path
    page: Path


def plan_output(
    source: str | PathLike[str],
    out: str | PathLike[str],
    *,
    path: str | PathLike[str] | None = None,
    vehicle: Vehicle = _VEHICLE,
    caution: Caution = _CAUTION,
    margin_m: float | None = None,
    mcap: bool = False,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> PlanSummary:
    """Replay an output folder along the driven path, or along the x, y rows in the file `path`."""
    output, out, source = open_output(source), Path(out), Path(source).resolve()
    if not output:
        raise VoxtideError(f"{source} holds no frames. Give what `voxtide map LOG --out DIR` made.")
    if (parent := output.paths[0].absolute().parent).name == FRAMES:
        source = parent.parent.resolve()
    replay = Replay(output, None if path is None else Path(path), vehicle, caution, margin_m)
    settings = {"source": str(source), "path": path and str(path), "margin_m": replay.margin_m}
    meta = Meta(
        output.meta.grid,
        command="plan",
        options=settings | asdict(vehicle) | asdict(caution),
        log_name=output.meta.log_name or source.name,
        credit=output.meta.credit,
        files=(LIMITS, PAGE, COSTMAPS) if mcap else (LIMITS, PAGE),
    )
    with holding(out, lambda: check_folder(out, source, meta, overwrite), remove_scratch):
        moments = map(replay.at, range(len(output)))
        rows = [moment.row for moment in reported(moments, len(output), progress)]
        html = page(meta, rows, replay.at, vehicle, caution)
        costmaps = (replay.at(index).limit.costmap for index in range(len(output)))
        write_plan(out, meta, {LIMITS: limits_csv(rows), PAGE: html.encode()}, costmaps)
    worst = [rows[index] for index in worst_frames(rows, caution.cap_mps)]
    return PlanSummary(rows, kept_share(rows, caution.cap_mps), worst, out / LIMITS, out / PAGE)
