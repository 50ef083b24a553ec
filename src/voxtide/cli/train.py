"""`voxtide train`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from voxtide.cli.progress import tell
from voxtide.core.errors import VoxtideError


def train_command(
    *data: Path,
    out: Path | None = None,
    learn_from: str | None = None,
    preset: str | None = None,
    config: Path | None = None,
    settings: Annotated[tuple[str, ...], Parameter(name="--set")] = (),
    start_from: Annotated[str | None, Parameter(name="--from")] = None,
    own_classes: bool = False,
    log: Path | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    cache: Path | None = None,
    prepare_only: bool = False,
    overwrite: bool = False,
) -> None:
    """Train an occupancy network on labels, on logs that have none, or on the simulator.

    Parameters
    ----------
    data
        Label folders, folders of them, or Occ3D's tree; or logs, if no voxels are learned from.
        With none, the simulator.
    out
        The run's folder. The same command again carries on from its last checkpoint.
    learn_from
        voxels (the default), rays, depth, masks or images, or several, such as rays,masks.
    preset
        Such as tiny, cpu, gpu, rays, images or shipped. By default cpu, or finetune with --from.
    config
        A TOML file of settings, which go over the preset's.
    settings
        One setting, such as model.memory=false; repeat it for more.
        A run's config.toml lists them all.
    start_from
        Fine-tune this model.safetensors, or a training folder, or shipped for the shipped model.
    own_classes
        Learn the labels' classes, and do not map them to the model's.
    log
        nuScenes' folder for Occ3D's tree, or the log of one label folder if it has moved.
    steps
        The run's length, in steps. By default, the preset's.
    minutes
        The run's length by the clock, in place of steps. Making examples is not counted.
    seed
        The seed of the first weights, the clips' order and the augmentation.
    cache
        The folder of examples, which runs may share. By default, cache in the run's folder.
    prepare_only
        Fill the cache, and stop.
    overwrite
        Start anew, whatever run the folder holds.
    """
    from voxtide.jobs import train as job
    from voxtide.learn.training.settings import parse_overrides

    if steps is not None and minutes is not None:
        raise VoxtideError("Give --steps or --minutes, but not both.")
    flags: dict[str, Any] = {
        "data.log": log and str(log.resolve()),
        "data.cache": cache and str(cache),
        "data.own_classes": own_classes or None,
        "optimisation.steps": steps,
        "optimisation.minutes": minutes if steps is None else 0,
        "seed": seed,
        "start_from": start_from,
    }
    overrides = parse_overrides(settings) | {k: v for k, v in flags.items() if v is not None}
    chosen = job.choose_config(preset, config, overrides, data, learn_from)
    if prepare_only:
        print(job.prepare_only(chosen, out, tell))
    elif out is None:
        raise VoxtideError("Give --out, the folder for the model and its curves.")
    elif summary := job.train_to(chosen, out, overwrite, tell):
        print(summary)
