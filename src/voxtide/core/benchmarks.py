"""The label sets that occupancy is scored on, and the rule of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from voxtide.core.classes import (
    OCC3D_CLASSES,
    OPENOCC_CLASSES,
    SEMANTICKITTI_CLASSES,
    WAYMO_CLASSES,
)
from voxtide.core.grid import GridSpec
from voxtide.core.kinship import is_ground, is_thin


@dataclass(frozen=True)
class Benchmark:
    """A grid, its classes, and how they are scored. Class ids index `class_names`."""

    name: str
    title: str
    grid: GridSpec | None
    """None for our own format, where each folder has its own."""
    class_names: tuple[str, ...]
    """Free is a state, and is not among them."""
    frame: Literal["ego", "lidar"] = "ego"
    mask: Literal["camera", "none", "observed"] = "none"
    """Which of the truth's voxels count in IoU and mIoU. Its `ignored` ones never do."""
    absent_class: Literal["skip", "zero", "nan"] = "skip"
    """What a class in neither truth nor prediction does to the mean."""
    has_ray_iou: bool = False
    """Whether RayIoU is an official score here."""
    flow_classes: tuple[int, ...] = ()
    """The ids that count in mAVE."""
    forward_xy: tuple[float, float] = (1.0, 0.0)
    """The way that the ego faces in the grid's frame."""

    @property
    def ground_classes(self) -> tuple[int, ...]:
        """The ids of what is driven or walked on."""
        return _ids(self.class_names, is_ground)

    @property
    def thin_classes(self) -> tuple[int, ...]:
        """The ids of what is about one voxel across."""
        return _ids(self.class_names, is_thin)


def _ids(class_names: Sequence[str], is_chosen: Callable[[str], bool]) -> tuple[int, ...]:
    return tuple(index for index, name in enumerate(class_names) if is_chosen(name))


def _has_flow(name: str) -> bool:
    return name in OPENOCC_CLASSES[:8]


def own_benchmark(class_names: Sequence[str] = ()) -> Benchmark:
    """Return the rule for an output folder with these classes: what its truth observed counts."""
    return Benchmark(
        "voxtide",
        "voxtide",
        None,
        tuple(class_names),
        mask="observed",
        flow_classes=_ids(class_names, _has_flow),
    )


_OCC3D_GRID = GridSpec.around_ego()
_ALONG_Y = (0.0, 1.0)  # nuScenes' LiDAR has x to the right
OCC3D = Benchmark(
    "occ3d", "Occ3D-nuScenes", _OCC3D_GRID, OCC3D_CLASSES, mask="camera", has_ray_iou=True
)
OCC3D_WAYMO = Benchmark("occ3d-waymo", "Occ3D-Waymo", _OCC3D_GRID, WAYMO_CLASSES, mask="camera")
OPENOCC = Benchmark(
    "openocc",
    "OpenOcc",
    _OCC3D_GRID,
    OPENOCC_CLASSES,
    has_ray_iou=True,
    flow_classes=_ids(OPENOCC_CLASSES, _has_flow),
)
SURROUNDOCC = Benchmark(
    "surroundocc",
    "SurroundOcc",
    GridSpec((-50, -50, -5), 0.5, (200, 200, 16)),
    OCC3D_CLASSES[1:],
    frame="lidar",
    absent_class="nan",
    forward_xy=_ALONG_Y,
)
OPENOCCUPANCY = Benchmark(
    "openoccupancy",
    "OpenOccupancy",
    GridSpec((-51.2, -51.2, -5), 0.2, (512, 512, 40)),
    OCC3D_CLASSES[1:],
    frame="lidar",
    absent_class="nan",
    forward_xy=_ALONG_Y,
)
SEMANTICKITTI = Benchmark(
    "semantickitti",
    "SemanticKITTI",
    GridSpec((0, -25.6, -2), 0.2, (256, 256, 32)),
    SEMANTICKITTI_CLASSES,
    frame="lidar",
    absent_class="zero",
)
BENCHMARKS = {
    benchmark.name: benchmark
    for benchmark in (
        OCC3D,
        OCC3D_WAYMO,
        OPENOCC,
        SURROUNDOCC,
        OPENOCCUPANCY,
        SEMANTICKITTI,
        own_benchmark(OCC3D_CLASSES),
    )
}
