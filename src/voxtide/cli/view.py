"""`voxtide view`."""

from pathlib import Path

from voxtide.cli.flags import (
    Frames,
    SourceFormat,
)
from voxtide.cli.progress import progress_bar


def view_command(
    source: Frames,
    /,
    *,
    out: Path,
    frame: int | None = None,
    camera: str | None = None,
    log: Path | None = None,
    source_format: SourceFormat = None,
    flow: bool = False,
    horizon: float | None = None,
    mode: int | None = None,
) -> None:
    """Draw a result as an offline page, a picture or an animation.

    Parameters
    ----------
    out
        The file to write: .html, .png, .webp or .gif.
    frame
        Draw only this frame; -1 is the last, which a PNG shows by default.
    camera
        The camera to draw over. By default, the log's first.
    log
        The source log, for its camera pictures, if it has moved since it was mapped.
    flow
        Colour a picture by how things move.
    horizon
        Draw the future this many seconds on: the forecast, or the map carried along its flow.
    mode
        Draw this joint future of the forecast, counted from 0, in place of the marginal.
    """
    with progress_bar("Drawing") as progress:
        from voxtide.jobs.view import view_output

        view_output(
            source,
            out,
            frame=frame,
            camera=camera,
            log=log,
            source_format=source_format,
            flow=flow,
            horizon_s=horizon,
            mode=mode,
            progress=progress,
        )
    print(f"Open {out}")
