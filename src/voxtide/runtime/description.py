"""A `ModelConfig` as model files hold it, and what follows from one."""

import math
from dataclasses import asdict

import msgspec
import numpy as np

from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.runtime.config import ModelConfig

CONFIG_KEY = "voxtide_config"
"""Its name in the metadata of a safetensors or ONNX file."""
_MAX_CLASSES = 254  # a byte also holds free and unobserved
_MAX_CHANNELS, _MAX_LEVELS, _MAX_PIXELS = 4096, 8, 8192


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
    }
    if found := [remedy for remedy, is_fault in faults.items() if is_fault]:
        raise VoxtideError(" ".join(found))


def model_grid(config: ModelConfig, road_z_m: float = 0.0) -> GridSpec:
    """Return the model's grid, over a road at this height of the ego frame."""
    return GridSpec.around_ego(config.voxel_size_m, road_z_m, config.half_width_m, config.height_m)


def voxel_inputs(config: ModelConfig) -> tuple[str, ...]:
    """Return the names of the coded grids that the model takes."""
    return ("sweep",) * config.lidar + ("live_map",) * config.live_map


def input_types(config: ModelConfig, cameras: int) -> dict[str, tuple[type, tuple[int, ...]]]:
    """Return the type and the shape, less the batch axis, of each of a frame's inputs."""
    types: dict[str, tuple[type, tuple[int, ...]]] = dict.fromkeys(
        voxel_inputs(config), (np.uint8, model_grid(config).shape)
    )
    if config.cameras:
        types["images"] = np.uint8, (cameras, *config.image_size, 3)
        types["image_from_cell"] = np.float32, (cameras, 3, 4)
    return types | {"curr_from_prev": (np.float32, (4, 4)), "dt_s": (np.float32, ())}
