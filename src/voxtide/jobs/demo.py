"""`voxtide demo`: map the simulator's demo scene."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from voxtide.core.occupancy import Occupancy
from voxtide.jobs.map import MapSummary, map_frames, prepare
from voxtide.jobs.options import MapOptions
from voxtide.jobs.progress import Progress, no_progress
from voxtide.jobs.storing import store_frames
from voxtide.jobs.view import png_bytes
from voxtide.sim.log import simulate
from voxtide.sim.options import SimOptions
from voxtide.store.claim import earlier_result
from voxtide.store.layout import PAGE
from voxtide.store.writer import write_output
from voxtide.view import picture

PICTURE = "demo.png"
_FRAMES, _PICTURE_FRAME = 30, 15
_SENSORS = SimOptions(lidar_height_m=1.9, azimuth_steps=1024, boxes=False)
_OPTIONS = MapOptions(voxel_size_m=0.2, half_width_m=20.0, height_m=4.8)


def run_demo(
    out: str | PathLike[str] = "voxtide-demo",
    *,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> MapSummary:
    """Map the street into `out`, with a page and a picture. An earlier demo there is replaced."""
    out, street = Path(out), simulate("demo", frames=_FRAMES, options=_SENSORS)
    street.name = "demo street"
    mapper, meta = prepare(street, _OPTIONS, threads=None)
    meta = replace(meta, command="demo", files=(PAGE, PICTURE))
    earlier = earlier_result(out)
    overwrite |= earlier is not None and earlier.command == meta.command
    shown: list[Occupancy] = []

    def keep_the_shown(index: int, occupancy: Occupancy) -> Occupancy:
        if index == _PICTURE_FRAME:
            shown.append(occupancy)
        return occupancy

    with write_output(out, meta, overwrite=overwrite) as writer:
        frames = map(keep_the_shown, range(len(street)), map_frames(street, mapper, meta.grid))
        store_frames(frames, writer, progress)
        writer.attach(PICTURE, png_bytes(picture(shown[0], title=street.name)))
    return MapSummary(len(street), meta.grid, mapper.counts, out / PAGE)
