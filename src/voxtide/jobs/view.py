"""`voxtide view`: stored frames in, a page, a picture or an animation out."""

import io
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Literal

from PIL.Image import Image

from voxtide.core.ahead import ahead
from voxtide.core.errors import VoxtideError
from voxtide.jobs.cameras import CameraFinder, camera_finder
from voxtide.jobs.pages import stored_page
from voxtide.jobs.progress import Progress, no_progress, reported
from voxtide.jobs.selection import open_frames
from voxtide.mapping.in_flight import frames_ahead
from voxtide.store.files import write_whole
from voxtide.store.reader import Output
from voxtide.view import MAX_ANIMATION_FRAMES, animation, picture, thin
from voxtide.view.scene import DRAWN_LAYERS

_SUFFIXES = (".html", ".png", ".webp", ".gif")
_Kind = Literal["webp", "gif"]


def view_output(
    source: str | PathLike[str],
    out: str | PathLike[str],
    *,
    frame: int | None = None,
    camera: str | None = None,
    log: str | PathLike[str] | None = None,
    source_format: str | None = None,
    progress: Progress = no_progress,
) -> Path:
    """Draw an output folder, one `.npz` or labels into `out`, whose suffix says what to make.

    `frame` picks one frame by its number, or from the end if negative. Without it a PNG shows the
    last frame, and the other kinds show the sequence.
    """
    out, suffix = Path(out), Path(out).suffix.lower()
    if suffix not in _SUFFIXES or out.is_dir():
        raise VoxtideError(f"Cannot draw into {out}. Name a file ending in {', '.join(_SUFFIXES)}.")
    if suffix == ".html" and (camera, log) != (None, None):
        raise VoxtideError("A page has no camera panel. Use --camera and --log with a picture.")
    if frame is None and suffix == ".png":
        frame = -1
    output = open_frames(source, frame, source_format).only(*DRAWN_LAYERS)
    title = output.meta.log_name or Path(source).resolve().name
    if suffix == ".html":
        content = stored_page(output, title, progress=progress).html().encode()
    else:
        find_camera = camera_finder(output.meta, None if log is None else Path(log), camera)
        if suffix == ".png":
            content = png_bytes(next(_pictures(output, title, find_camera, draft=False)))
        else:
            kind: _Kind = "gif" if suffix == ".gif" else "webp"
            content = _animation(output, title, find_camera, kind, progress)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_whole(out, content)
    return out


def png_bytes(image: Image) -> bytes:
    """Return a picture's PNG file."""
    buffer = io.BytesIO()
    image.save(buffer, "png")
    return buffer.getvalue()


def _animation(
    output: Output, title: str, find_camera: CameraFinder, kind: _Kind, progress: Progress
) -> bytes:
    output = output.take(thin(len(output), MAX_ANIMATION_FRAMES))
    pictures = ahead(_pictures(output, title, find_camera, draft=True), 2)
    return animation(reported(pictures, len(output), progress), output.timestamps_ns(), kind)


def _pictures(
    output: Output, title: str, find_camera: CameraFinder, draft: bool
) -> Iterator[Image]:
    frames = frames_ahead(output, 1, output.meta.grid)
    for index, (number, occupancy) in enumerate(zip(output.numbers, frames, strict=True)):
        yield picture(
            occupancy,
            camera=find_camera(number, occupancy),
            title=f"{title}, {output.caption(index)}",
            credit=output.meta.credit,
            class_names=output.meta.class_names,
            draft=draft,
        )
