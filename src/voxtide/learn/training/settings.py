"""A config from a preset, a TOML file and `key=value` overrides."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec

from voxtide.core.errors import VoxtideError
from voxtide.learn.training.config import TrainConfig
from voxtide.runtime.description import check_config
from voxtide.sim.world.names import DEBRIS, SCENES

_PRESETS = Path(__file__).parent / "presets"
_MAX_BYTES = 1 << 20
_NUMBER_LISTS = ("model.image_size", "model.widths", "model.horizons_s")


def preset_names() -> list[str]:
    """Return the presets that come with the package."""
    return sorted(path.stem for path in _PRESETS.glob("*.toml"))


def load_config(
    preset: str | None = None,
    file: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> TrainConfig:
    """Return the defaults under a preset, under a file, under overrides such as `data.clips`.

    With `start_from`, that model's own config takes the place of the preset's.
    """
    if preset is not None and preset not in preset_names():
        raise VoxtideError(f"There is no preset {preset!r}. Use {', '.join(preset_names())}.")
    base = _read(_PRESETS / f"{preset}.toml") if preset else {}
    chosen = _read(Path(file)) if file else {}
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
    }
    for message, is_wrong in faults.items():
        if is_wrong:
            raise VoxtideError(message)
    return config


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
    if path.stat().st_size > _MAX_BYTES:
        raise VoxtideError(f"{path} is over 1 MB, so it is no training config.")
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise VoxtideError(
            f"{path} is not TOML in UTF-8 ({error}). Write it as in docs/training.md."
        ) from error
    return _known(dict(_flat(table)), f"{path}: the key")


def _known(settings: Mapping[str, Any], origin: str) -> dict[str, Any]:
    keys = list(flattened(TrainConfig()))
    for key in settings.keys() - keys:
        close = [known for known in keys if known.endswith(f".{key.rpartition('.')[2]}")]
        close = close or get_close_matches(key.lower(), keys, 1)
        advice = f"Did you mean {' or '.join(close)}?" if close else "See docs/training.md."
        raise VoxtideError(f"{origin} {key} is not known. {advice}")
    return dict(settings)


def _typed(settings: Mapping[str, Any]) -> TrainConfig:
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    try:
        return msgspec.convert(nested, TrainConfig)
    except msgspec.ValidationError as error:
        cause, _, key = str(error).partition(" - at `$.")
        raise VoxtideError(
            f"The setting {key.rstrip('`')} is wrong. {cause}. See docs/training.md."
        ) from error
