"""What a run's targets can teach, and whether its clips hold them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from voxtide.core.errors import VoxtideError
from voxtide.learn.data.cache import Clip
from voxtide.learn.data.dataset import OccupancyDataset
from voxtide.learn.data.examples import IGNORE, Example
from voxtide.learn.training.config import TrainConfig
from voxtide.runtime.config import ModelConfig

_ANYTHING = ("others",)


def taught_model(config: TrainConfig, tell: Callable[[str], None]) -> ModelConfig:
    """Return the model less the outputs that nothing would teach, which would be arbitrary."""
    model, weights = config.model, config.supervision
    if weights.voxels:
        return model
    if model.flow:
        tell("note: Flow and futures are learned from voxel labels, so the model will give none.")
        model = replace(model, flow=False, live_flow=False, horizons_s=(), modes=0, plan=False)
    if weights.masks or config.start_from or len(model.class_names) == 1:
        return model
    tell("note: No masks are learned from, so the model has the one class others.")
    return replace(model, class_names=_ANYTHING)


def datasets_of(
    config: TrainConfig, clips: Sequence[Clip], val_clips: Sequence[Clip]
) -> tuple[OccupancyDataset, OccupancyDataset]:
    """Return the examples to train on, which hold no target whose weight is 0, and to validate."""
    train = OccupancyDataset(
        clips, config.model, config.rendered_arrays, labels=config.supervision.voxels > 0
    )
    judges = ("rays_xyz_m",) * bool(config.data.logs)
    return train, OccupancyDataset(val_clips, config.model, judges, labels=not judges)


def require_targets(config: TrainConfig, clips: Sequence[Clip]) -> None:
    """Raise if some kind of target is in none of the clips."""
    weights, names = config.supervision, config.rendered_arrays
    classes = [name for name in names if name.endswith("_classes")]
    checks: dict[str, tuple[float, Sequence[str], Callable[[Example], bool]]] = {
        "rays": (weights.rays, ["rays_xyz_m"], lambda e: any(a.any() for a in e.values())),
        "depth": (weights.depth, ["depth_m"], lambda e: any((a > 0).any() for a in e.values())),
        "masks": (weights.masks, classes, lambda e: any((a != IGNORE).any() for a in e.values())),
    }
    for kind, (weight, arrays, holds) in checks.items():
        examples = (clip.read(frame, arrays) for clip in clips for frame in range(len(clip)))
        if weight and not any(map(holds, examples)):
            raise VoxtideError(
                f"No frame to train on has {kind}. Give logs that do, or leave {kind} out of "
                "--learn-from."
            )
