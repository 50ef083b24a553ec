"""`voxtide fit`: labels from a log's pictures and poses alone.

Names load on first use, so that `--help` can show the options at no cost.
"""

from typing import TYPE_CHECKING

from voxtide.core.lazy import lazy_names

if TYPE_CHECKING:
    from voxtide.jobs.fit.job import FitSummary as FitSummary
    from voxtide.jobs.fit.job import fit_log as fit_log
    from voxtide.jobs.fit.job import fit_logs as fit_logs
    from voxtide.jobs.fit.options import FitOptions as FitOptions

_MODULES = {
    "FitOptions": "jobs.fit.options",
    "FitSummary": "jobs.fit.job",
    "fit_log": "jobs.fit.job",
    "fit_logs": "jobs.fit.job",
}
__all__ = list(_MODULES)
__getattr__, __dir__ = lazy_names(__name__, _MODULES)
