"""`voxtide simulate`: a simulated drive on disk, with its truth."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path

from voxtide.core.ahead import ahead
from voxtide.core.classes import OCC3D_CLASSES
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy
from voxtide.jobs.options import GridOptions
from voxtide.jobs.progress import Progress, no_progress
from voxtide.jobs.storing import describe, store_frames
from voxtide.jobs.tracks import tracks_text
from voxtide.mapping.in_flight import is_large
from voxtide.readers import default_grid
from voxtide.sim.log import SimLog, simulate
from voxtide.sim.options import SimOptions, require_within
from voxtide.store.claim import LOCK, check_claim, earlier_result
from voxtide.store.layout import FRAMES, META, PAGE, TRACKS, frame_paths
from voxtide.store.meta import Meta
from voxtide.store.plain import LogWriter, write_log
from voxtide.store.writer import OutputWriter, write_output

TRUTH, FUTURE = "truth", "future"
_MAX_HORIZON_S = 4.0  # scenes go on for this long after their last frame
_AHEAD = 2
_COPIES = 3  # truth has three times the layers of a map
_DEFAULTS = SimOptions()


@dataclass(frozen=True)
class Simulated:
    """What a run wrote."""

    log: SimLog
    """The same drive in memory."""
    grid: GridSpec
    truth: Path
    page: Path


def simulate_to(
    out: str | PathLike[str],
    scene: str = "street",
    *,
    seed: int = 0,
    frames: int = 40,
    options: SimOptions = _DEFAULTS,
    voxel_size_m: float = GridOptions.voxel_size_m,
    half_width_m: float = GridOptions.half_width_m,
    height_m: float = GridOptions.height_m,
    horizon_s: float = 0.0,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Simulated:
    """Write a drive into `out` as a plain folder log, and its truth into `out/truth`.

    The truth is on the grid that `map_log` gives for the same sizes. With `horizon_s`,
    `out/truth/future` holds the world that much later, seen from each frame's own pose.
    """
    require_within("horizon_s", horizon_s, 0.0, _MAX_HORIZON_S)
    asked = GridSpec.around_ego(voxel_size_m, 0.0, half_width_m, height_m)
    asked.require_memory(_COPIES * (2 if is_large(asked) else _AHEAD + 2))
    out, log = Path(out), simulate(scene, seed=seed, frames=frames, options=options)
    grid = default_grid(log, voxel_size_m, half_width_m, height_m)
    meta, truth = _describe(log, grid, horizon_s), out / TRUTH
    check_claim(truth, meta, overwrite, [FUTURE])  # before the log's folder is touched
    with write_log(out, log, overwrite=overwrite, beside=[TRUTH]) as sensed, ExitStack() as stack:
        holding = write_output(truth, meta, overwrite=overwrite, beside=[FUTURE])
        present, future = stack.enter_context(holding), None
        if horizon_s:
            later = replace(meta, files=())
            future = stack.enter_context(write_output(truth / FUTURE, later, overwrite=overwrite))
        store_frames(_simulated(log, meta.grid, horizon_s, sensed, future), present, progress)
        present.attach(TRACKS, tracks_text(log, grid).encode())
        sensed.withdraw()  # so that no log ever opens beside the truth of another
        if not horizon_s:
            _remove_future(truth / FUTURE)
    return Simulated(log, grid, truth, truth / PAGE)


def _describe(log: SimLog, grid: GridSpec, horizon_s: float) -> Meta:
    settings: dict[str, object] = {
        "scene": log.scene.name,
        "seed": int(log.seed),
        "frames": len(log),
    }
    settings |= asdict(log.options) | {"image_size": list(log.options.image_size)}
    meta = describe(
        log, grid, "simulate", settings | {"horizon_s": horizon_s}, OCC3D_CLASSES, (TRACKS,)
    )
    return replace(meta, log_name=log.scene.name)


def _simulated(
    log: SimLog, grid: GridSpec, horizon_s: float, sensed: LogWriter, future: OutputWriter | None
) -> Iterator[Occupancy]:
    """Yield each frame's truth, once its sensors' files and its future are stored."""
    for index, encoded in enumerate(ahead(map(sensed.encode, log), _AHEAD)):
        sensed.append(encoded)
        if future:
            future.append(log.truth(index, grid, horizon_s))
        yield log.truth(index, grid)


def _remove_future(folder: Path) -> None:
    """Remove the future frames of the drive that is being replaced."""
    if (earlier := earlier_result(folder)) and earlier.command == "simulate":
        for path in [*frame_paths(folder).values(), folder / LOCK, folder / META]:
            path.unlink(missing_ok=True)
        with suppress(OSError):  # it holds a user's file
            (folder / FRAMES).rmdir()
            folder.rmdir()
