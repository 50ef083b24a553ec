"""The flags and the summary of every command that takes several logs."""

from textwrap import indent
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from voxtide.cli.progress import tell
from voxtide.core.errors import VoxtideError
from voxtide.jobs.many.spread import LOCAL, Spread

if TYPE_CHECKING:
    from voxtide.jobs.many import Batch, Found

SpreadFlags = Annotated[Spread, Parameter(name="*", group="Several logs")]
SPREAD_DEFAULTS = LOCAL


def note_alone(found: "Found", spread: Spread) -> None:
    """Say what was passed over, and why a cluster that was asked for is not used."""
    for note in found.notes:
        tell(f"note: {note}")
    if spread.scheduler:
        tell("note: There is only one log, so it runs here and not on the cluster.")


def finish_batch(batch: "Batch", verb: str, elapsed_s: float) -> None:
    """Print how each log fared, with a `verb` such as "Mapped", and raise if any failed."""
    for outcome in (*batch.skipped, *batch.done):
        print(f"{outcome.status:8} {outcome.name} ({_count(outcome.frame_count, 'frame')})")
    for outcome in batch.failed:
        print(f"{outcome.status:8} {outcome.name}")
    frames = _count(sum(outcome.frame_count for outcome in batch.done), "frame")
    print(
        f"{verb} {_count(len(batch.done), 'log')} ({frames}) in {elapsed_s:.1f} s; "
        f"{len(batch.skipped):,} skipped as already finished; {len(batch.failed):,} failed. "
        f"The results are in {batch.out}",
        flush=True,
    )
    if batch.failed:
        causes = "\n".join(
            f"{outcome.log}:\n{indent(outcome.error, '  ')}" for outcome in batch.failed
        )
        raise VoxtideError(
            f"{len(batch.failed):,} of {_count(len(batch.outcomes), 'log')} failed. Once that is "
            f"mended, the same command does only what is left.\n{causes}"
        )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
