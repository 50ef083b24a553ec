"""Train a network, from a config to a folder."""

import atexit
import gc
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.utils import broadcast_object_list
from torch import nn

from voxtide.core.errors import VoxtideError
from voxtide.learn.checkpoint import model_path, read_model
from voxtide.learn.data.cache import Clip
from voxtide.learn.data.prepare import Prepared, prepare
from voxtide.learn.heads.channels import for_classes
from voxtide.learn.network import OccupancyNetwork
from voxtide.learn.training import folder
from voxtide.learn.training.config import TrainConfig
from voxtide.learn.training.loop import Loop
from voxtide.learn.training.settings import checked
from voxtide.learn.training.targets import datasets_of, require_targets, taught_model

_PATIENCE = timedelta(days=1)  # the others wait while one process makes the examples


class Trained(NamedTuple):
    network: OccupancyNetwork
    """In eval mode, on the device that it was trained on."""
    model: Path
    page: Path
    scores: dict[str, Any]
    """On the held-out clips, in percent."""
    steps: int
    seconds: float


def train(
    config: TrainConfig,
    out: str | Path,
    *,
    trunk: nn.Module | None = None,
    network: Any = None,
    overwrite: bool = False,
    tell: Callable[[str], None] = lambda line: None,
) -> Trained:
    """Make the examples that are missing and train on them, or carry on the run in `out`.

    `trunk` replaces the network's trunk. `network` replaces all of it: any module that has
    `OccupancyNetwork`'s `config`, `grid`, `forward`, `initial_state` and `decode`.
    """
    config, out, accelerator = checked(config), Path(out), _accelerator()
    tell = tell if accelerator.is_main_process else lambda line: None
    with folder.held(out) if accelerator.is_main_process else nullcontext():
        return _train(config, out, trunk, network, overwrite, accelerator, tell)


def _train(
    config: TrainConfig,
    out: Path,
    trunk: nn.Module | None,
    network: Any,
    overwrite: bool,
    accelerator: Accelerator,
    tell: Callable[[str], None],
) -> Trained:
    settings = folder.settings_of(config, accelerator.num_processes)
    earlier = None if overwrite else folder.earlier_run(out, settings)
    model, clips, val_clips = _prepared(config, out, earlier is not None, accelerator, tell)
    names = list(dict.fromkeys(clip.folder.name for clip in clips))
    record, tensors = earlier or (folder.Record(names, settings), None)
    asked, clips = config, _those_of(record, clips, out)
    require_targets(config, clips)
    model = taught_model(replace(config, model=model), tell) if network is None else model
    config = replace(config, model=model)
    if network is None:
        torch.manual_seed(config.seed)
        network = OccupancyNetwork(model, trunk)
    if tensors is None:
        _initialise(network, config, tell)
        if accelerator.is_main_process:
            folder.begin(out, asked)
    datasets = datasets_of(config, clips, val_clips)
    loop = Loop(network, datasets, config, record, out, accelerator, tell)
    if tensors is not None:
        loop.resume(tensors)
    tell(
        f"Training {sum(p.numel() for p in network.parameters()):,} weights on "
        f"{len(datasets[0]):,} frames of {len(clips):,} clips, on {accelerator.device}, from step "
        f"{record.step:,}."
    )
    loop.run()
    accelerator.wait_for_everyone()
    files = out / folder.MODEL, out / folder.PAGE
    return Trained(network.eval(), *files, record.scores, record.step, record.elapsed_s)


def _accelerator() -> Accelerator:
    has_gpu = torch.cuda.is_available()
    torch.backends.cudnn.benchmark = True
    handlers = [
        DistributedDataParallelKwargs(broadcast_buffers=False, find_unused_parameters=True),
        InitProcessGroupKwargs(backend=None, timeout=_PATIENCE),
    ]
    if not torch.distributed.is_available() or not torch.distributed.is_initialized():
        atexit.register(_end_process_group)
    return Accelerator(cpu=not has_gpu, mixed_precision="no", kwargs_handlers=handlers)


def _end_process_group() -> None:
    """Its threads would otherwise outlive the interpreter, and now and then abort the process."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        gc.collect()  # a finished run's data-parallel wrapper still holds the group
        torch.distributed.destroy_process_group()


def _prepared(
    config: TrainConfig,
    out: Path,
    resumes: bool,
    accelerator: Accelerator,
    tell: Callable[[str], None],
) -> Prepared:
    """One process makes the clips, and tells the others which there are."""
    data = replace(config.data, cache=config.data.cache or str(out / "cache"))
    if resumes and data.prepare_minutes:  # that time was spent, and the run has its clips
        data = replace(data, prepare_minutes=1e-9)
    accelerator.wait_for_everyone()
    found = [prepare(config.model, data, tell) if accelerator.is_main_process else None]
    prepared: Prepared = broadcast_object_list(found)[0]
    return prepared


def _those_of(record: folder.Record, clips: list[Clip], out: Path) -> list[Clip]:
    wanted = set(record.clips)
    if missing := wanted - {clip.folder.name for clip in clips}:
        raise VoxtideError(
            f"The run in {out} trained on the clip {min(missing)}, which its data no longer give. "
            "Give its cache, or --overwrite to start anew."
        )
    return [clip for clip in clips if clip.folder.name in wanted]


def _initialise(network: Any, config: TrainConfig, tell: Callable[[str], None]) -> None:
    if config.pretrained and getattr(network, "cameras", None) is not None:
        network.cameras.load_pretrained()
    if not config.start_from:
        return
    was, weights = read_model(model_path(config.start_from))
    own = network.state_dict()
    if was.class_names != config.model.class_names:
        weights = for_classes(weights, was, config.model.class_names)
    fitting = {
        name: value
        for name, value in weights.items()
        if name in own and value.shape == own[name].shape
    }
    network.load_state_dict(fitting, strict=False)
    if fresh := sorted({name.partition(".")[0] for name in own.keys() - fitting.keys()}):
        tell(f"Not all of these are in {config.start_from}, and so start anew: {', '.join(fresh)}.")
