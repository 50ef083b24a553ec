"""A `ModelConfig` as model files hold it, and what follows from one."""

import math
from dataclasses import asdict
from itertools import pairwise

import msgspec
import numpy as np

from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.voxels import LIVE_FLOW

CONFIG_KEY = "voxtide_config"
"""Its name in the metadata of a safetensors or ONNX file."""
_MAX_CLASSES = 254  # a byte also holds free and unobserved
_MAX_CHANNELS, _MAX_LEVELS, _MAX_PIXELS = 4096, 8, 8192
_MAX_HORIZONS, _MAX_MODES, _FARTHEST_S = 8, 8, 10.0
_TRUNK_CELL_M = 0.4


def encode_config(config: ModelConfig) -> str:
    """Return the JSON that `decode_config` reads."""
    return msgspec.json.encode(asdict(config)).decode()  # defaults too, since they may change


def decode_config(text: str | None, source: object) -> ModelConfig:
    """Return the checked config in the metadata of the file `source`."""
    if not text:
        raise VoxtideError(
            f"{source} is not a voxtide model: it holds no config. Give a file that voxtide train "
            "or voxtide export wrote."
        )
    try:
        config = msgspec.json.decode(text, type=ModelConfig)
        check_config(config)
    except (msgspec.DecodeError, VoxtideError) as error:
        raise VoxtideError(
            f"{source} holds a config that cannot be used, so copy or write it again: {error}"
        ) from error
    return config


def check_config(config: ModelConfig) -> None:
    """Raise unless a network can be built from `config`."""
    model_grid(config).require_memory()
    names, widths = config.class_names, config.widths
    faults = {
        "The model has no input. Turn on lidar, cameras or both.": not (
            voxel_inputs(config) or config.cameras
        ),
        f"Give 1 to {_MAX_CLASSES} different class_names.": not (
            0 < len(set(names)) == len(names) <= _MAX_CLASSES
        ),
        f"Give 1 to {_MAX_LEVELS} widths, each from 1 to {_MAX_CHANNELS}.": not (
            0 < len(widths) <= _MAX_LEVELS and all(0 < n <= _MAX_CHANNELS for n in widths)
        ),
        f"Give an image_size of 1 to {_MAX_PIXELS} pixels each way.": not all(
            0 < n <= _MAX_PIXELS for n in config.image_size
        ),
        "Give a finite half_life_s and max_age_s above 0.": not all(
            0 < time_s < math.inf for time_s in (config.half_life_s, config.max_age_s)
        ),
        "Give a kept_share above 0, up to 1.": not 0 < config.kept_share <= 1,
        "Flow needs memory. Turn it on.": config.flow and not config.memory,
        "live_flow needs live_map and flow. Turn them on.": (
            config.live_flow and not (config.live_map and config.flow)
        ),
        "Futures need flow. Turn it on.": bool(config.horizons_s) and not config.flow,
        f"Give up to {_MAX_HORIZONS} rising horizons_s, above 0 and up to {_FARTHEST_S:g}.": not (
            len(config.horizons_s) <= _MAX_HORIZONS
            and all(a < b <= _FARTHEST_S for a, b in pairwise((0.0, *config.horizons_s)))
        ),
        f"Give 0 modes, or 2 to {_MAX_MODES}.": config.modes not in (0, *range(2, _MAX_MODES + 1)),
        "Modes and a plan need horizons_s, such as 1,2,3.": (
            bool(config.modes or config.plan) and not config.horizons_s
        ),
        f"Futures need the channels head, and voxels of {_TRUNK_CELL_M:g} m or more.": (
            bool(config.horizons_s) and (config.head != "channels" or trunk_stride(config) > 1)
        ),
    }
    if found := [remedy for remedy, is_fault in faults.items() if is_fault]:
        raise VoxtideError(" ".join(found))


def model_grid(config: ModelConfig, road_z_m: float = 0.0) -> GridSpec:
    """Return the model's grid, over a road at this height of the ego frame."""
    return GridSpec.around_ego(config.voxel_size_m, road_z_m, config.half_width_m, config.height_m)


def trunk_stride(config: ModelConfig) -> int:
    """Return how many voxels lie along a cell of the trunk, which works at 0.4 m if it can."""
    stride, shape = 1, model_grid(config).shape
    while 2 * stride * config.voxel_size_m < 1.001 * _TRUNK_CELL_M and not any(
        cells % (2 * stride) for cells in shape
    ):
        stride *= 2
    return stride


def trunk_grid(config: ModelConfig) -> GridSpec:
    """Return the model's grid in the trunk's cells."""
    grid, stride = model_grid(config), trunk_stride(config)
    nx, ny, nz = (cells // stride for cells in grid.shape)
    return GridSpec(grid.lower_m, grid.voxel_size_m * stride, (nx, ny, nz))


def memory_shape(config: ModelConfig) -> tuple[int, ...]:
    """Return the state's shape: the features and the age of one memory, and then the other's."""
    return 2 * (config.widths[0] + 1), *trunk_grid(config).shape[:2]


def layer_shapes(config: ModelConfig) -> dict[str, tuple[int, ...]]:
    """Return the shape, less the batch axis, of each of a frame's outputs."""
    shape, cells, horizons = (
        model_grid(config).shape,
        trunk_grid(config).shape,
        len(config.horizons_s),
    )
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(
        ("state", "semantics", "probability", "top", "argmax"), shape
    )
    if config.flow:
        shapes |= {"velocity": (*cells[:2], 2), "moves": cells}
    if horizons:
        shapes["future"] = 1 + config.modes, horizons, *cells[:2]
        shapes["future_span"] = horizons, *cells[:2], 2
    if config.modes:
        shapes["mode_probability"] = (config.modes,)
    return shapes


def voxel_inputs(config: ModelConfig) -> tuple[str, ...]:
    """Return the names of the coded grids that the model takes."""
    return ("sweep",) * config.lidar + ("live_map",) * config.live_map


def input_types(config: ModelConfig, cameras: int) -> dict[str, tuple[type, tuple[int, ...]]]:
    """Return the type and the shape, less the batch axis, of each of a frame's inputs."""
    types: dict[str, tuple[type, tuple[int, ...]]] = dict.fromkeys(
        voxel_inputs(config), (np.uint8, model_grid(config).shape)
    )
    if config.live_flow:
        types[LIVE_FLOW] = np.float32, (*model_grid(config).shape[:2], 2)
    if config.cameras:
        types["images"] = np.uint8, (cameras, *config.image_size, 3)
        types["image_from_cell"] = np.float32, (cameras, 3, 4)
    if config.plan:
        types["plan_xy_m"] = np.float32, (len(config.horizons_s), 2)
    return types | {"curr_from_prev": (np.float32, (4, 4)), "dt_s": (np.float32, ())}
