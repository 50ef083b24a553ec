"""Train a network, from a config to a folder."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from torch import nn

from voxtide.core.errors import VoxtideError
from voxtide.learn.checkpoint import model_path, read_model
from voxtide.learn.data.cache import Clip
from voxtide.learn.data.dataset import OccupancyDataset
from voxtide.learn.data.prepare import prepare
from voxtide.learn.network import OccupancyNetwork
from voxtide.learn.training import folder
from voxtide.learn.training.config import TrainConfig
from voxtide.learn.training.loop import Loop
from voxtide.learn.training.settings import checked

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
    settings = folder.settings_of(config, accelerator.num_processes)
    earlier = None if overwrite else folder.earlier_run(out, settings)
    data = replace(config.data, cache=config.data.cache or str(out / "cache"))
    if accelerator.is_main_process:
        prepare(config.model, data, tell)
    accelerator.wait_for_everyone()
    if data.prepare_minutes:  # the time is spent: take what there is
        data = replace(data, prepare_minutes=1e-9)
    model, clips, val_clips = prepare(config.model, data)
    record, tensors = earlier or (folder.Record([c.folder.name for c in clips], settings), None)
    clips, config = _those_of(record, clips, out), replace(config, model=model)
    if network is None:
        torch.manual_seed(config.seed)
        network = OccupancyNetwork(model, trunk)
    if tensors is None:
        _initialise(network, config, tell)
        if accelerator.is_main_process:
            folder.begin(out, config)
    datasets = OccupancyDataset(clips, model), OccupancyDataset(val_clips, model)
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
    return Accelerator(cpu=not has_gpu, mixed_precision="no", kwargs_handlers=handlers)


def _those_of(record: folder.Record, clips: list[Clip], out: Path) -> list[Clip]:
    by_name = {clip.folder.name: clip for clip in clips}
    if missing := [name for name in record.clips if name not in by_name]:
        raise VoxtideError(
            f"The run in {out} trained on the clip {missing[0]}, which its data no longer give. "
            "Give its cache, or --overwrite to start anew."
        )
    return [by_name[name] for name in record.clips]


def _initialise(network: Any, config: TrainConfig, tell: Callable[[str], None]) -> None:
    if config.pretrained and getattr(network, "cameras", None) is not None:
        network.cameras.load_pretrained()
    if not config.start_from:
        return
    was, weights = read_model(model_path(config.start_from))
    own = network.state_dict()
    has_new_classes = was.class_names != config.model.class_names
    fitting = {
        name: value
        for name, value in weights.items()
        if name in own
        and value.shape == own[name].shape
        and not (has_new_classes and name.startswith("head."))
    }
    network.load_state_dict(fitting, strict=False)
    if fresh := sorted({name.partition(".")[0] for name in own.keys() - fitting.keys()}):
        tell(f"Not all of these are in {config.start_from}, and so start anew: {', '.join(fresh)}.")
