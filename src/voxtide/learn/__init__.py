"""Networks and their training. PyTorch lives only here, and names load on first use."""

from typing import TYPE_CHECKING, Any

from voxtide.core.extras import needs_extra
from voxtide.core.lazy import lazy_names

if TYPE_CHECKING:
    from voxtide.learn.checkpoint import load_model as load_model
    from voxtide.learn.checkpoint import save_model as save_model
    from voxtide.learn.data.dataset import OccupancyDataset as OccupancyDataset
    from voxtide.learn.data.dataset import collate as collate
    from voxtide.learn.data.prepare import prepare as prepare
    from voxtide.learn.data.sampler import SequenceSampler as SequenceSampler
    from voxtide.learn.fusion import TemporalOccupancyFusion as TemporalOccupancyFusion
    from voxtide.learn.fusion import warp_bev as warp_bev
    from voxtide.learn.head import OccupancyHead as OccupancyHead
    from voxtide.learn.losses import class_weights as class_weights
    from voxtide.learn.losses import occupancy_loss as occupancy_loss
    from voxtide.learn.network import OccupancyNetwork as OccupancyNetwork
    from voxtide.learn.overlap import occupancy_iou as occupancy_iou
    from voxtide.learn.render.compositing import render_depth as render_depth
    from voxtide.learn.training.config import TrainConfig as TrainConfig
    from voxtide.learn.training.run import train as train
    from voxtide.learn.training.settings import load_config as load_config
    from voxtide.learn.voxelize import voxelize_points as voxelize_points
    from voxtide.runtime.config import ModelConfig as ModelConfig

_MODULES = {
    "ModelConfig": "runtime.config",
    "OccupancyHead": "learn.head",
    "OccupancyNetwork": "learn.network",
    "TemporalOccupancyFusion": "learn.fusion",
    "OccupancyDataset": "learn.data.dataset",
    "SequenceSampler": "learn.data.sampler",
    "TrainConfig": "learn.training.config",
    "class_weights": "learn.losses",
    "collate": "learn.data.dataset",
    "load_config": "learn.training.settings",
    "prepare": "learn.data.prepare",
    "train": "learn.training.run",
    "load_model": "learn.checkpoint",
    "occupancy_iou": "learn.overlap",
    "occupancy_loss": "learn.losses",
    "render_depth": "learn.render.compositing",
    "save_model": "learn.checkpoint",
    "voxelize_points": "learn.voxelize",
    "warp_bev": "learn.fusion",
}
__all__ = list(_MODULES)
_find, __dir__ = lazy_names(__name__, _MODULES)


def __getattr__(name: str) -> Any:
    with needs_extra("learn", f"voxtide.learn.{name}"):
        return _find(name)
