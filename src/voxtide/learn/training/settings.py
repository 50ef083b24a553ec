"""A config from a preset, a TOML file and `key=value` overrides."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec

from voxtide.core.errors import VoxtideError
from voxtide.learn.supervision.config import KINDS
from voxtide.learn.training.config import TrainConfig
from voxtide.readers.toml_file import read_toml
from voxtide.runtime.description import check_config, trunk_stride
from voxtide.sim.world.names import DEBRIS, SCENES

_PRESETS = Path(__file__).parent / "presets"
_NUMBER_LISTS = ("model.image_size", "model.widths", "model.horizons_s")


def preset_names() -> list[str]:
    """Return the presets that come with the package."""
    return sorted(path.stem for path in _PRESETS.glob("*.toml"))


def load_config(
    preset: str | None = None,
    file: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    learn_from: str | None = None,
) -> TrainConfig:
    """Return the defaults under a preset, under a file, under overrides such as `data.clips`.

    With `start_from`, that model's own config takes the place of the preset's. `learn_from`
    names kinds of target, such as `rays,masks`, and suits the preset to them.
    """
    if preset is not None and preset not in preset_names():
        raise VoxtideError(f"There is no preset {preset!r}. Use {', '.join(preset_names())}.")
    base = _read(_PRESETS / f"{preset}.toml") if preset else {}
    chosen = _read(Path(file)) if file else {}
    if learn_from is not None:
        weights = _weights(learn_from)
        base, chosen = base | _suited(base, weights), chosen | weights
    chosen |= _known(overrides or {}, "The setting")
    if "optimisation.steps" in chosen:
        base.pop("optimisation.minutes", None)
    config = _typed(base | chosen)
    if config.start_from:
        from voxtide.learn.checkpoint import model_path, read_model

        model = asdict(read_model(model_path(config.start_from))[0])
        config = _typed(base | dict(_flat({"model": model})) | chosen)
    return checked(config)


def parse_overrides(settings: Iterable[str]) -> dict[str, Any]:
    """Return `key=value` texts as values. A list may be written as in TOML, or as a,b,c."""
    overrides: dict[str, Any] = {}
    defaults = flattened(TrainConfig())
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not equals:
            raise VoxtideError(f"--set {setting} has no value. Write it as data.clips=100.")
        if isinstance(defaults.get(key), tuple):
            items = (item.strip() for item in text.strip("[]").split(","))
            is_text = key not in _NUMBER_LISTS
            overrides[key] = [
                item.strip("\"'") if is_text else _value(item) for item in items if item
            ]
        else:
            overrides[key] = (
                text.strip("\"'") if isinstance(defaults.get(key), str) else _value(text)
            )
    return overrides


def flattened(config: TrainConfig) -> dict[str, Any]:
    """Return every setting by its dotted key."""
    return dict(_flat(asdict(config)))


def checked(config: TrainConfig) -> TrainConfig:
    """Return the config, or say what is wrong with it."""
    config = _typed(flattened(config))
    check_config(config.model)
    faults = {
        f"data.scenes takes some of {', '.join(SCENES)}.": not set(config.data.scenes)
        <= set(SCENES),
        f"data.held_out_debris takes some, but not all, of {', '.join(DEBRIS)}.": not (
            set(config.data.held_out_debris) < set(DEBRIS)
        ),
    } | _supervision_faults(config)
    for message, is_wrong in faults.items():
        if is_wrong:
            raise VoxtideError(message)
    return config


def _weights(learn_from: str) -> dict[str, float]:
    kinds = {kind.strip() for kind in learn_from.lower().split(",")}
    if not kinds <= set(KINDS):
        raise VoxtideError(
            f"Nothing is learned from {learn_from!r}. Give some of {', '.join(KINDS)}, with commas."
        )
    return {f"supervision.{kind}": float(kind in kinds) for kind in KINDS}


def _suited(base: Mapping[str, Any], weights: Mapping[str, float]) -> dict[str, Any]:
    """Return the settings that a preset needs for these targets."""
    voxels, rays, depth, _, images = weights.values()
    changes: dict[str, Any] = {}
    if rays or images:
        changes["optimisation.unroll"] = max(base.get("optimisation.unroll", 0), 2)
    if depth or images:
        changes["model.cameras"] = True
        if not (voxels or rays):
            changes |= {f"model.{name}": False for name in ("lidar", "live_map", "live_flow")}
    return changes


def _supervision_faults(config: TrainConfig) -> dict[str, bool]:
    weights, model = config.supervision, config.model
    has_geometry = weights.voxels or weights.rays or weights.depth or weights.images
    has_views = "image_from_cell" in config.rendered_arrays
    return {
        "Nothing teaches the model where things are. Learn from voxels, rays, depth or images.": (
            not has_geometry
        ),
        "Logs have no voxel labels. Give --learn-from rays, or --learn-from images.": bool(
            weights.voxels and (config.data.logs or config.data.val_logs)
        ),
        "Learning from images needs a model that takes them. Set model.cameras=true.": bool(
            weights.images and not model.cameras
        ),
        "Learning from images needs neighbouring frames. Set optimisation.unroll to 2 or more.": (
            bool(weights.images) and config.optimisation.unroll < 2
        ),
        "Learning from depth needs cameras in the examples. Set data.cameras=true.": bool(
            weights.depth and not config.has_pictures
        ),
        "Masks need rays, or cameras in the examples. Set data.cameras=true.": bool(
            weights.masks and not (weights.rays or config.has_pictures)
        ),
        "Splatting renders what cameras see. Learn from depth, masks or images too.": (
            weights.renderer == "splatting" and not has_views
        ),
        "model.gaussians is for supervision.renderer=splatting. Set that, or turn it off.": (
            model.gaussians and weights.renderer != "splatting" and not config.start_from
        ),
        "The coarse-to-fine head learns from voxel labels alone. Choose another model.head.": (
            weights.renders and model.head == "coarse_to_fine"
        ),
        "Gaussians' shapes need voxels of 0.4 m or more. Set model.gaussians=false.": (
            model.gaussians and trunk_stride(model) > 1
        ),
    }


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text.lower()}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _read(path: Path) -> dict[str, Any]:
    table = read_toml(path, "Write it as in docs/training.md.")
    settings = _known(dict(_flat(table)), f"{path}: the key")
    _typed(settings, f"{path}: the setting")
    return settings


def _known(settings: Mapping[str, Any], origin: str) -> dict[str, Any]:
    keys = list(flattened(TrainConfig()))
    for key in settings.keys() - keys:
        close = [known for known in keys if known.endswith(f".{key.rpartition('.')[2]}")]
        close = close or get_close_matches(key.lower(), keys, 1)
        advice = f"Did you mean {' or '.join(close)}?" if close else "See docs/training.md."
        raise VoxtideError(f"{origin} {key} is not known. {advice}")
    return dict(settings)


def _typed(settings: Mapping[str, Any], origin: str = "The setting") -> TrainConfig:
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    try:
        return msgspec.convert(nested, TrainConfig)
    except msgspec.ValidationError as error:
        cause, _, key = str(error).partition(" - at `$.")
        raise VoxtideError(
            f"{origin} {key.rstrip('`')} is wrong. {cause}. See docs/training.md."
        ) from error
