"""What a job makes of a log, on its way into an output folder."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.core.log import Log
from voxtide.core.occupancy import Occupancy
from voxtide.jobs.check import WORKED_OUT
from voxtide.jobs.opening import Opened
from voxtide.jobs.pages import stored_page
from voxtide.jobs.progress import Progress
from voxtide.mapping.in_flight import frames_ahead
from voxtide.readers import poses_text
from voxtide.readers.returns import lidar_mount_m
from voxtide.store.claim import Superseded
from voxtide.store.layout import FRAMES, META, PAGE, POSES
from voxtide.store.meta import Meta
from voxtide.store.reader import open_output
from voxtide.store.writer import OutputWriter, write_output
from voxtide.view import Page

MADE_AHEAD = 2
"""How many frames are made while one is written."""


def describe(
    log: Log,
    grid: GridSpec,
    command: str,
    options: dict[str, Any],
    class_names: tuple[str, ...] = (),
    files: tuple[str, ...] = (),
) -> Meta:
    """Return the description of a result with a page, `files`, and poses that were worked out."""
    return Meta(
        grid,
        class_names,
        command=command,
        options=options,
        log_name=log.name,
        credit=log.credit,
        frame_count=len(log),
        files=(PAGE, *files) + (POSES,) * (log.pose_source in WORKED_OUT),
        lidar_mount_m=lidar_mount_m(log[0]),
    )


def store_result(
    source: Opened, meta: Meta, frames: Iterable[Occupancy], out: Path, overwrite: bool
) -> None:
    """Write the whole output folder of a log."""
    with write_output(out, source.recorded_in(meta), overwrite=overwrite) as writer:
        store_frames(frames, writer, source.progress)
        if POSES in meta.files:
            writer.attach(POSES, poses_text(source.log).encode())


def result_files(out: Path) -> tuple[Path, ...]:
    """Return what `store_result` left in a folder."""
    return tuple(filter(Path.exists, (out / name for name in (META, FRAMES, PAGE, POSES))))


def store_frames(frames: Iterable[Occupancy], writer: OutputWriter, progress: Progress) -> None:
    """Write frames while the next are made, then a page that shows those that got done."""
    meta = writer.meta
    page = Page(
        meta.log_name,
        meta.frame_count,
        credit=meta.credit,
        class_names=meta.class_names,
        light=True,
    )
    progress(0, meta.frame_count)

    def store(index: int, occupancy: Occupancy) -> int:
        writer.append(occupancy)
        page.add(index, occupancy)
        return index + 1

    try:
        # A loop over the frames themselves would hold each while the next is made.
        for done in map(store, count(), frames_ahead(frames, MADE_AHEAD, meta.grid)):
            if done < meta.frame_count:
                progress(done, meta.frame_count)
    except Superseded:
        raise
    except BaseException as error:
        if writer.has_new_frames and writer.frames_done:
            error.add_note(
                f"{writer.frames_done} of {meta.frame_count} frames are in {writer.folder}."
            )
            with suppress(OSError, MemoryError, VoxtideError):  # the first error is the one to tell
                if not isinstance(error, KeyboardInterrupt):  # time to spread it over what is there
                    page = stored_page(open_output(writer.folder), meta.log_name, light=True)
                writer.attach(PAGE, page.html().encode())
        raise
    html = page.html().encode()
    progress(meta.frame_count, meta.frame_count)  # late, since it may raise Superseded
    writer.attach(PAGE, html)
