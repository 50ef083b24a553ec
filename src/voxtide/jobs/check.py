"""`voxtide check`, and its quick part, which other jobs run before they write anything."""

from collections.abc import Callable
from contextlib import suppress
from os import PathLike
from pathlib import Path

from voxtide.checks.alignment import alignment_faults
from voxtide.checks.fault import Fault
from voxtide.checks.report import Report, gravest_of_each_kind, report_of
from voxtide.checks.survey import Survey
from voxtide.checks.timing import order_faults
from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.log import Log
from voxtide.core.options import ReadOptions
from voxtide.jobs.progress import Progress, no_progress, reported, tell_nobody
from voxtide.readers import open_log

WORKED_OUT = ("estimated", "refined", "levelled")
"""The pose sources that cost time: a frame's pose needs every frame before it."""
_WORKED_OUT_FRAMES = 10
_QUICK_POSES = 2000


def check_log(
    log: Log | str | PathLike[str],
    read: ReadOptions | None = None,
    *,
    progress: Progress = no_progress,
) -> Report:
    """Read a whole log, or the path of one, and report what it holds and what is wrong with it.

    A path that cannot be opened gives a report too, whose one fault says why.
    """
    if not isinstance(log, Log):
        try:
            log = open_log(Path(log), read)
        except (VoxtideError, OSError) as error:
            fault = Fault("error", "unopenable", "The log cannot be opened.", str(error), "")
            return Report(str(log), (fault,))
    if not len(log):
        fault = Fault("error", "no-frames", "The log has no frames.", "", "Give at least one scan.")
        return report_of(log, Survey(), [fault])
    survey = Survey()
    for index in reported(range(len(log)), len(log), progress):
        survey.read(log, index)
    faults = [*survey.faults(), *order_faults(survey.times_ns)]
    return report_of(log, survey, faults + alignment_faults(log, survey.poses, is_full=True))


def require_sound(log: Log, tell: Callable[[str], None] = tell_nobody) -> None:
    """Raise if a bounded sample of frames shows that a map would be wrong, and tell of warnings.

    A frame that cannot be read is passed over: the job meets it in its turn.
    """
    sample = log[:_WORKED_OUT_FRAMES] if log.pose_source in WORKED_OUT else log
    if not len(sample):
        return
    faults = gravest_of_each_kind(alignment_faults(sample, _cheap_poses(log), is_full=False))
    if errors := [str(fault) for fault in faults if fault.severity == "error"]:
        advice = "Run `voxtide check` for a full report, or pass --no-check to go on regardless."
        raise VoxtideError("\n".join([f"{log.name} would give a wrong map.", *errors, advice]))
    for fault in faults:
        tell(f"warning: {fault}")


def _cheap_poses(log: Log) -> dict[int, F64]:
    """Return the first ego poses, where the log has them without reading or matching scans."""
    poses = {}
    if log.pose_source not in WORKED_OUT and type(log).ego_pose is not Log.ego_pose:
        for index in range(min(len(log), _QUICK_POSES)):
            with suppress(VoxtideError, OSError):
                poses[index] = log.ego_pose(index)
    return poses


def admit(log: Log, check: bool, tell: Callable[[str], None]) -> None:
    """Pass on a log's notes, and refuse it if it is empty or, with `check`, unsound."""
    for note in log.notes:
        tell(f"note: {note}")
    if not len(log):
        raise VoxtideError(f"{log.name} has no frames. Give a log with at least one scan.")
    if check:
        require_sound(log, tell)
