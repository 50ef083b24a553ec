"""The progress bar, and notes beside it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from voxtide.jobs.progress import Progress


def tell(line: str) -> None:
    """Print a note or a warning on stderr."""
    print(f"voxtide: {line}", file=sys.stderr)


@contextmanager
def progress_bar(verb: str) -> Iterator[Progress]:
    """Show a bar on stderr while the block runs, if that is a terminal."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    with progress.Progress(
        progress.TextColumn(verb),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        refresh_per_second=5,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(verb, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
