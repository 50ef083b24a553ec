"""`voxtide demo`."""

from pathlib import Path

from voxtide.cli.progress import progress_bar
from voxtide.cli.summary import map_summary


def demo_command(*, out: Path = Path("voxtide-demo"), overwrite: bool = False) -> None:
    """Map a small synthetic street, and say which file to open.

    Parameters
    ----------
    out
        The output folder. An earlier demo in it is replaced.
    overwrite
        Replace any other result in the folder, or write beside other files.
    """
    with progress_bar("Mapping") as progress:
        from voxtide.jobs.demo import run_demo

        summary = run_demo(out, overwrite=overwrite, progress=progress)
    print(map_summary(summary))
