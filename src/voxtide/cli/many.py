"""Run a job on one log or on many, and say how it went."""

from collections.abc import Callable, Sequence
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Any, TypeVar

from voxtide.cli.progress import progress_bar, tell
from voxtide.cli.summary import counted, elapsed
from voxtide.core.errors import VoxtideError
from voxtide.core.options import ReadOptions
from voxtide.jobs.many.spread import Spread

if TYPE_CHECKING:
    from voxtide.jobs.many import Batch

_S = TypeVar("_S")


def run_logs(
    verbs: tuple[str, str],
    jobs: tuple[Callable[..., _S], Callable[..., "Batch"]],
    summarise: Callable[[_S], str],
    paths: Sequence[Path],
    out: Path,
    read: ReadOptions,
    spread: Spread,
    **arguments: Any,
) -> None:
    """Run the first of `jobs` if the paths hold one log, and else the second.

    `verbs` are such as "Mapping" and "Mapped". Both jobs take the `arguments`.
    """
    from voxtide.jobs.many import find_many

    (doing, done), (one, many), found = verbs, jobs, find_many(paths, read, out)
    if not found.alone:
        with progress_bar(f"{doing} logs") as progress:
            batch = many(
                found, out, read=read, spread=spread, progress=progress, tell=tell, **arguments
            )
        _finish_batch(batch, done)
        return
    for note in found.notes:
        tell(f"note: {note}")
    if spread.scheduler:
        tell("note: There is only one log, so it runs here and not on the cluster.")
    with progress_bar(doing) as progress:
        summary = one(found.alone, out, read=read, progress=progress, tell=tell, **arguments)
    print(summarise(summary))


def _finish_batch(batch: "Batch", verb: str) -> None:
    """Print how each log fared, and raise if any failed."""
    for outcome in (*batch.skipped, *batch.done):
        print(f"{outcome.status:8} {outcome.name} ({counted(outcome.frame_count, 'frame')})")
    for outcome in batch.failed:
        print(f"{outcome.status:8} {outcome.name}")
    frames = counted(sum(outcome.frame_count for outcome in batch.done), "frame")
    print(
        f"{verb} {counted(len(batch.done), 'log')} ({frames}) in {elapsed()}; "
        f"{len(batch.skipped):,} skipped as already finished; {len(batch.failed):,} failed. "
        f"The results are in {batch.out}",
        flush=True,
    )
    if batch.failed:
        causes = "\n".join(
            f"{outcome.log}:\n{indent(outcome.error, '  ')}" for outcome in batch.failed
        )
        raise VoxtideError(
            f"{len(batch.failed):,} of {counted(len(batch.outcomes), 'log')} failed. Once that is "
            f"mended, the same command does only what is left.\n{causes}"
        )
