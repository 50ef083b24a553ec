"""Which clips a config asks for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from voxtide.core.errors import VoxtideError
from voxtide.learn.data import simulated
from voxtide.learn.data.cache import Source, keyed
from voxtide.learn.data.config import DataConfig
from voxtide.learn.data.examples import Example, class_table
from voxtide.learn.data.labelled import LabelledSource, window_of
from voxtide.learn.data.logs import log_sources
from voxtide.learn.data.scenes import HELD_OUT, split_scenes
from voxtide.runtime.config import ModelConfig
from voxtide.sim.world.names import DEBRIS


class Sources(NamedTuple):
    model: ModelConfig
    """With the labels' classes, if those were asked for."""
    train: Sequence[Source]
    val: Sequence[Source]
    """Empty for a lone scene."""


@dataclass(frozen=True)
class SimulatedSource:
    """One seed's clip."""

    config: ModelConfig
    seed: int
    frames: int
    debris: tuple[str, ...]
    scenes: tuple[str, ...]

    @property
    def name(self) -> str:
        causes = repr(self.config), self.frames, self.debris, self.scenes, _recipe()
        return keyed(f"sim-{self.seed:07d}", *causes)

    def examples(self) -> Iterator[Example]:
        return simulated.simulated_clip(
            self.config, self.seed, self.frames, self.debris, self.scenes
        )


def sources_of(model: ModelConfig, data: DataConfig, tell: Callable[[str], None]) -> Sources:
    """Return the clips to train and to validate on."""
    if data.labels and (data.logs or data.val_logs):
        raise VoxtideError("Give data.labels or data.logs, but not both.")
    if data.labels:
        return _labelled(model, data, tell)
    if data.val_labels or data.log or data.own_classes or data.mask_camera:
        raise VoxtideError(
            "These settings are for labels, but none were given: voxtide train LABELS --out DIR."
        )
    if data.logs or data.val_logs:
        return _unlabelled(model, data)
    debris = tuple(kind for kind in DEBRIS if kind not in data.held_out_debris)
    shape = example_config(model, data)
    seeds = range(min(data.clips, simulated.TEST_SEEDS))
    val_seeds = range(simulated.TEST_SEEDS, simulated.TEST_SEEDS + data.val_clips)
    return Sources(
        model,
        [SimulatedSource(shape, seed, data.frames, debris, data.scenes) for seed in seeds],
        [SimulatedSource(shape, seed, data.frames, DEBRIS, data.scenes) for seed in val_seeds],
    )


def _unlabelled(model: ModelConfig, data: DataConfig) -> Sources:
    shape = example_config(model, data)
    logs, val = (log_sources(paths, shape, data.cache) for paths in (data.logs, data.val_logs))
    if not val and len(logs) > 1:
        val = logs[::-HELD_OUT][::-1]
    if not (train := [log for log in logs if log not in val]):
        raise VoxtideError("All the logs are in data.val_logs. Give others to train on.")
    return Sources(model, train, val)


def _labelled(model: ModelConfig, data: DataConfig, tell: Callable[[str], None]) -> Sources:
    train, val = split_scenes(data)
    names = tuple(dict.fromkeys(name for scene in (*train, *val) for name in scene.class_names))
    is_classless = "static" in names and not {"manmade", "vegetation"} & set(names)
    if data.own_classes or is_classless:  # or parked cars and trees would be taught as walls
        model = replace(model, class_names=names)
    taken = (model.class_names[k - 1] for k in class_table(names, model.class_names)[: len(names)])
    if swaps := [f"{old} as {new}" for old, new in zip(names, taken, strict=True) if old != new]:
        tell(f"note: The model learns {', '.join(swaps)}. --own-classes keeps the labels' own.")
    for scene in (*train, *val):  # refuse at once, and not after hours of other scenes
        window_of(scene, model)
    if (found := train[0].grid).shape != tuple(
        w.stop - w.start for w in window_of(train[0], model)
    ):
        tell(
            f"note: The model takes the labels' middle, {model.half_width_m:g} m around the ego of "
            f"their {min(found.upper_m[:2]):g} m, up to {model.height_m:g} m high."
        )
    choices = example_config(model, data), data.mask_camera, data.sweeps
    return Sources(model, *([LabelledSource(s, *choices) for s in part] for part in (train, val)))


def example_config(model: ModelConfig, data: DataConfig) -> ModelConfig:
    """Return a config that holds only what examples depend on, so that models share them."""
    config = ModelConfig(
        voxel_size_m=model.voxel_size_m,
        half_width_m=model.half_width_m,
        height_m=model.height_m,
        class_names=model.class_names,
        live_flow=model.live_flow,
        horizons_s=model.horizons_s,
    )
    has_pictures = model.cameras or data.cameras
    return replace(config, cameras=True, image_size=model.image_size) if has_pictures else config


@cache
def _recipe() -> str:
    """A change to how clips are drawn must not find the old ones."""
    return keyed("", Path(simulated.__file__).read_text(encoding="utf-8"))
