"""Run one job on many logs, on local cores or on a Dask cluster.

    found = find_many(paths, read, out)
    if found.alone:  # one log: write straight into `out`, in this process
        return do_one(found.alone, out, read)
    return run_many(found, out, Job("map", partial(work, options), asdict(options)), spread)

`work(options, task)` runs in a worker, writes `task.open()` into `task.out`, and returns `Done`.
"""

from typing import TYPE_CHECKING

from voxtide.core.lazy import lazy_names

if TYPE_CHECKING:
    from voxtide.jobs.many.batch import run_many as run_many
    from voxtide.jobs.many.find import Found as Found
    from voxtide.jobs.many.find import Paths as Paths
    from voxtide.jobs.many.find import find_many as find_many
    from voxtide.jobs.many.spread import Spread as Spread
    from voxtide.jobs.many.task import Batch as Batch
    from voxtide.jobs.many.task import Done as Done
    from voxtide.jobs.many.task import Job as Job
    from voxtide.jobs.many.task import Outcome as Outcome
    from voxtide.jobs.many.task import Task as Task

_MODULES = {
    "Batch": "jobs.many.task",
    "Done": "jobs.many.task",
    "Found": "jobs.many.find",
    "Job": "jobs.many.task",
    "Outcome": "jobs.many.task",
    "Paths": "jobs.many.find",
    "Spread": "jobs.many.spread",
    "Task": "jobs.many.task",
    "find_many": "jobs.many.find",
    "run_many": "jobs.many.batch",
}
__all__ = list(_MODULES)
__getattr__, __dir__ = lazy_names(__name__, _MODULES)
