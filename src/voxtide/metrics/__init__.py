"""Scores as streaming accumulators: arrays in, and no files. Names load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from voxtide.core.benchmarks import BENCHMARKS as BENCHMARKS
    from voxtide.core.scoring import Sample as Sample
    from voxtide.metrics.ray_iou import RayIoU as RayIoU
    from voxtide.metrics.rays import NOMINAL_MOUNT_M as NOMINAL_MOUNT_M
    from voxtide.metrics.rays import choose_origins as choose_origins
    from voxtide.metrics.safety import Safety as Safety
    from voxtide.metrics.tally import Tally as Tally
    from voxtide.metrics.voxel_iou import VoxelIoU as VoxelIoU

_MODULES = {
    "BENCHMARKS": "core.benchmarks",
    "NOMINAL_MOUNT_M": "metrics.rays",
    "RayIoU": "metrics.ray_iou",
    "Safety": "metrics.safety",
    "Sample": "core.scoring",
    "Tally": "metrics.tally",
    "VoxelIoU": "metrics.voxel_iou",
    "choose_origins": "metrics.rays",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'voxtide.metrics' has no attribute {name!r}")
    return getattr(import_module(f"voxtide.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
