"""`voxtide view`: stored frames in, a page, a picture or an animation out."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Literal

from PIL.Image import Image
from PIL.PngImagePlugin import PngInfo

from voxtide.core.ahead import ahead
from voxtide.core.errors import VoxtideError
from voxtide.exports.files import MARK
from voxtide.jobs.cameras import CameraFinder, camera_finder
from voxtide.jobs.pages import stored_page
from voxtide.jobs.progress import Progress, no_progress, reported
from voxtide.jobs.selection import open_frames
from voxtide.jobs.sparing import spare_inputs
from voxtide.mapping.in_flight import frames_ahead
from voxtide.store.files import make_way, write_whole
from voxtide.store.reader import Output
from voxtide.view import MAX_ANIMATION_FRAMES, animation, picture, thin
from voxtide.view.scene import DRAWN_LAYERS, MOTION_LAYERS

_SUFFIXES = (".html", ".png", ".webp", ".gif")
_Kind = Literal["webp", "gif"]
_Draw = Callable[..., Image]


def view_output(
    source: str | PathLike[str],
    out: str | PathLike[str],
    *,
    frame: int | None = None,
    camera: str | None = None,
    log: str | PathLike[str] | None = None,
    source_format: str | None = None,
    flow: bool = False,
    horizon_s: float | None = None,
    mode: int | None = None,
    progress: Progress = no_progress,
) -> Path:
    """Draw an output folder, one `.npz` or labels into `out`, whose suffix says what to make.

    `frame` picks one frame by its number, or from the end if negative. Without it a PNG shows the
    last frame, and the other kinds show the sequence. `flow`, `horizon_s` and `mode` are those of
    `view.picture`.
    """
    out, suffix = Path(out), Path(out).suffix.lower()
    if suffix not in _SUFFIXES or out.is_dir():
        raise VoxtideError(f"Cannot draw into {out}. Name a file ending in {', '.join(_SUFFIXES)}.")
    if suffix == ".html" and (camera, log) != (None, None):
        raise VoxtideError("A page has no camera panel. Use --camera and --log with a picture.")
    shows_motion = flow or (horizon_s, mode) != (None, None)
    if suffix == ".html" and shows_motion:
        raise VoxtideError(
            "A page has controls for these. Use --flow, --horizon and --mode with a picture."
        )
    make_way(out)
    if frame is None and suffix == ".png":
        frame = -1
    moving = MOTION_LAYERS if shows_motion or suffix == ".html" else ()
    output = open_frames(source, frame, source_format).only(*DRAWN_LAYERS, *moving)
    log = None if log is None else Path(log)
    if suffix == ".png":  # a log has no files of the other kinds
        spare_inputs(out, output, log)
    title = output.meta.log_name or Path(source).resolve().name
    if suffix == ".html":
        content = stored_page(output, title, progress=progress).html().encode()
    else:
        find_camera = camera_finder(output.meta, log, camera)
        draw = partial(picture, draft=suffix != ".png", flow=flow, horizon_s=horizon_s, mode=mode)
        if suffix == ".png":
            content = png_bytes(next(_pictures(output, title, find_camera, draw)))
        else:
            kind: _Kind = "gif" if suffix == ".gif" else "webp"
            content = _animation(output, title, find_camera, draw, kind, progress)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_whole(out, content)
    return out


def png_bytes(image: Image) -> bytes:
    """Return a picture's PNG file, marked as ours."""
    buffer, info = io.BytesIO(), PngInfo()
    info.add_text("Software", MARK)
    image.save(buffer, "png", pnginfo=info)
    return buffer.getvalue()


def _animation(
    output: Output,
    title: str,
    find_camera: CameraFinder,
    draw: _Draw,
    kind: _Kind,
    progress: Progress,
) -> bytes:
    output = output.take(thin(len(output), MAX_ANIMATION_FRAMES))
    pictures = ahead(_pictures(output, title, find_camera, draw), 2)
    return animation(reported(pictures, len(output), progress), output.timestamps_ns(), kind)


def _pictures(
    output: Output, title: str, find_camera: CameraFinder, draw: _Draw
) -> Iterator[Image]:
    frames = frames_ahead(output, 1, output.meta.grid)
    for index, (number, occupancy) in enumerate(zip(output.numbers, frames, strict=True)):
        yield draw(
            occupancy,
            camera=find_camera(number, occupancy),
            title=f"{title}, {output.caption(index)}",
            credit=output.meta.credit,
            class_names=output.meta.class_names,
        )
