"""`voxtide fit`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from voxtide.cli.flags import READ, SPREAD, MoreLogs, Overwrite, ReadFlags, SpreadFlags, Threads
from voxtide.cli.many import run_logs
from voxtide.cli.summary import fit_summary
from voxtide.jobs.fit.options import FitOptions

_FIT_DEFAULTS = FitOptions()


def fit_command(
    log: Path,
    /,
    *more: MoreLogs,
    out: Path,
    options: Annotated[FitOptions, Parameter(name="*")] = _FIT_DEFAULTS,
    read: ReadFlags = READ,
    spread: SpreadFlags = SPREAD,
    threads: Threads = None,
    overwrite: Overwrite = False,
) -> None:
    """Label a log from its camera pictures and poses alone, with no LiDAR.

    Parameters
    ----------
    log
        A log with poses and a stereo pair, a ring of cameras or one moving camera.
    out
        The output folder. Several logs get a folder each in it.
    """
    from voxtide.jobs.fit import fit_log, fit_logs

    run_logs(
        ("Fitting", "Fitted"),
        (fit_log, fit_logs),
        fit_summary,
        [log, *more],
        out,
        read,
        spread,
        options=options,
        threads=threads,
        overwrite=overwrite,
    )
