"""The arguments and flags that several commands have."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from voxtide.core.options import ReadOptions
from voxtide.core.vehicle import Vehicle
from voxtide.jobs.many.spread import Spread


def _help(text: str) -> Parameter:
    return Parameter(help=text)


LidarLog = Annotated[
    Path, _help("A folder of scans, a ROS bag or MCAP, or a KITTI, nuScenes or Argoverse 2 log.")
]
MoreLogs = Annotated[Path, _help("More logs. Any path may also be a whole data set.")]
Frames = Annotated[
    Path, _help("An output folder, one frame's .npz, or a benchmark's labels or predictions.")
]
OutputFolder = Annotated[Path, _help("An output folder, such as map, label or predict writes.")]
SourceFormat = Annotated[
    str | None,
    _help("The source's format, for files that do not say which benchmark's ids they hold."),
]
Check = Annotated[
    bool,
    Parameter(negative_bool="no-"),
    _help("Check a sample of the frames first, and stop if the result would be wrong."),
]
Threads = Annotated[int | None, _help("Threads for each log. By default, its share of the cores.")]
Overwrite = Annotated[
    bool, _help("Replace another result in the folder, or write beside other files.")
]
Json = Annotated[bool, _help("Print the result as JSON, and nothing else.")]
Model = Annotated[
    Path | None,
    _help("An .onnx or .safetensors file, or a training folder. By default, the shipped model."),
]
Device = Annotated[
    str | None, _help("Where PyTorch runs the model, such as cuda. By default, the CPU.")
]


@dataclass(frozen=True, kw_only=True)
class VehicleSizes(Vehicle):
    """A vehicle whose length may be given alone.

    Parameters
    ----------
    front_m
        How far its front is ahead of the point that follows the path, in metres. By default 3.7,
        or for a vehicle shorter than that, the same share of its length as a car's.
    """

    front_m: float | None = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        if self.front_m is None:
            scale = 1.0 if self.length_m >= Vehicle.front_m else self.length_m / Vehicle.length_m
            object.__setattr__(self, "front_m", scale * Vehicle.front_m)
        super().__post_init__()


ReadFlags = Annotated[ReadOptions, Parameter(name="*", negative_bool="no-", group="Reading")]
SpreadFlags = Annotated[Spread, Parameter(name="*", group="Several logs")]
VehicleFlags = Annotated[VehicleSizes, Parameter(name="*", group="Vehicle")]
READ, SPREAD, VEHICLE = ReadOptions(), Spread(), VehicleSizes()
