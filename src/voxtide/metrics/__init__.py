"""Scores as streaming accumulators: arrays in, and no files. Names load on first use."""

from typing import TYPE_CHECKING

from voxtide.core.lazy import lazy_names

if TYPE_CHECKING:
    from voxtide.core.benchmarks import BENCHMARKS as BENCHMARKS
    from voxtide.core.scoring import Sample as Sample
    from voxtide.metrics.futures import FutureIoU as FutureIoU
    from voxtide.metrics.futures import FutureSample as FutureSample
    from voxtide.metrics.ray_iou import RayIoU as RayIoU
    from voxtide.metrics.rays import NOMINAL_MOUNT_M as NOMINAL_MOUNT_M
    from voxtide.metrics.rays import choose_origins as choose_origins
    from voxtide.metrics.safety import Safety as Safety
    from voxtide.metrics.tally import Tally as Tally
    from voxtide.metrics.voxel_iou import VoxelIoU as VoxelIoU

_MODULES = {
    "BENCHMARKS": "core.benchmarks",
    "FutureIoU": "metrics.futures",
    "FutureSample": "metrics.futures",
    "NOMINAL_MOUNT_M": "metrics.rays",
    "RayIoU": "metrics.ray_iou",
    "Safety": "metrics.safety",
    "Sample": "core.scoring",
    "Tally": "metrics.tally",
    "VoxelIoU": "metrics.voxel_iou",
    "choose_origins": "metrics.rays",
}
__all__ = list(_MODULES)
__getattr__, __dir__ = lazy_names(__name__, _MODULES)
