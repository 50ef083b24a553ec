"""What a network is made of. Checkpoints and ONNX files hold it. `--help` may import this."""

from dataclasses import dataclass
from typing import Literal

from voxtide.core.classes import OCC3D_CLASSES

BASIC_CLASSES = ("ground", "manmade", "vegetation", "car", "pedestrian", "others")
"""Few enough to be fast, and to carry over from the simulator."""


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """A temporal occupancy network.

    Parameters
    ----------
    voxel_size_m
        A voxel's edge, in metres.
    half_width_m
        How far the grid reaches around the ego, in metres.
    height_m
        The grid's height, in metres, from 1 m below the road.
    class_names
        What an occupied voxel can be.
    lidar
        Take the present sweep's ray-cast voxels.
    live_map
        Take the classical mapper's voxels too, which stay sharp for seconds.
    live_flow
        Take the velocities that the classical mapper tracks, for the flow to start from.
    cameras
        Take pictures, from any rig.
    image_size
        The height and width that pictures are brought to.
    backbone
        The picture encoder.
    lifting
        How pictures reach the bird's-eye view: by predicted depth, or by BEVFormer's attention.
    widths
        The trunk's channels at full resolution, and after each halving.
    memory
        Carry features from frame to frame.
    temporal
        What mixes the past in: a gate, or BEVFormer's deformable self-attention.
    half_life_s
        With no evidence, what is remembered halves in this time at the latest.
    max_age_s
        Memory that is older is dropped.
    head
        What turns features into voxels: channel to height, 3D convolutions, or coarse to fine.
    kept_share
        The share of the 0.8 m cells that the coarse-to-fine head refines. Each later level refines
        half of its own.
    gaussians
        Give each voxel a Gaussian's shape, for training by splatting.
    flow
        Give velocities.
    horizons_s
        Forecast where movers will be this many seconds on.
    modes
        How many joint futures to give beside the marginal.
    plan
        Let the futures depend on the ego's plan.
    """

    voxel_size_m: float = 0.4
    half_width_m: float = 40.0
    height_m: float = 6.4
    class_names: tuple[str, ...] = OCC3D_CLASSES
    lidar: bool = True
    live_map: bool = False
    live_flow: bool = False
    cameras: bool = False
    image_size: tuple[int, int] = (256, 704)
    backbone: Literal["resnet18", "resnet50"] = "resnet18"
    lifting: Literal["depth", "attention"] = "depth"
    widths: tuple[int, ...] = (32, 48, 64, 128)
    memory: bool = True
    temporal: Literal["gate", "attention"] = "gate"
    half_life_s: float = 2.0
    max_age_s: float = 3.0
    head: Literal["channels", "conv3d", "coarse_to_fine"] = "channels"
    kept_share: float = 0.35
    gaussians: bool = False
    flow: bool = False
    horizons_s: tuple[float, ...] = ()
    modes: int = 0
    plan: bool = False
