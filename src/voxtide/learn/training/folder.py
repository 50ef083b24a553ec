"""A run's folder: what it was asked, and all that is needed to carry on exactly."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from voxtide.core.errors import VoxtideError
from voxtide.learn.checkpoint import load_tensors, save_tensors
from voxtide.learn.training.config import TrainConfig
from voxtide.learn.training.settings import flattened
from voxtide.store.claim import locked
from voxtide.store.files import remove_scratch, write_whole

CONFIG, MODEL, RESUME = "config.toml", "model.safetensors", "resume.safetensors"
CURVES, SCORES, PAGE = "curves.csv", "scores.json", "training.html"
_HEADING = "# The settings of a run of voxtide train.\n"
_FREE_TO_CHANGE = {
    *("data.cache", "data.workers", "data.loaders", "data.prepare_minutes"),
    *("optimisation.compile", "optimisation.save_every_s"),
}


@dataclass
class Record:
    """How far a run is."""

    clips: list[str]
    """Those that it trains on, which a time limit may have cut short."""
    settings: dict[str, Any]
    step: int = 0
    elapsed_s: float = 0.0
    startup_s: float = 0.0
    """The first step's time, which may be mostly compiling."""
    validations: int = 0
    rows: list[dict[str, Any]] = field(default_factory=list)
    scores: dict[str, Any] = field(default_factory=dict)


def settings_of(config: TrainConfig, processes: int) -> dict[str, Any]:
    """Return what must stay the same for a run to carry on."""
    kept = {key: value for key, value in flattened(config).items() if key not in _FREE_TO_CHANGE}
    return dict(json.loads(json.dumps(kept | {"processes": processes})))


@contextmanager
def held(out: Path) -> Iterator[None]:
    """Keep other runs out of the folder. Raise if it has files of a run's names, but no run."""
    config = out / CONFIG
    is_ours = config.is_file() and config.read_bytes().startswith(_HEADING.encode())
    if not (is_ours or (out / RESUME).is_file()):
        for path in filter(Path.exists, (out / n for n in (CONFIG, MODEL, CURVES, SCORES, PAGE))):
            raise VoxtideError(
                f"{path} is in the way, and is not part of a run that --overwrite could replace. "
                "Move it, or choose another --out folder."
            )
    with locked(out):
        remove_scratch(out)
        yield


def earlier_run(out: Path, settings: dict[str, Any]) -> tuple[Record, dict[str, Tensor]] | None:
    """Return the run to carry on, if there is one. Raise if the folder holds another."""
    remedy = "Give another --out, or --overwrite to start anew."
    if not (out / RESUME).is_file():
        for name in (MODEL, CURVES, SCORES, PAGE):
            if (out / name).exists():
                raise VoxtideError(f"{out} has a {name}, but no run to carry on. {remedy}")
        return None
    tensors, metadata = load_tensors(out / RESUME)
    try:
        record = Record(**json.loads(metadata["record"]))
    except (KeyError, TypeError, ValueError) as error:
        raise VoxtideError(f"{out / RESUME} is not a saved run. {remedy}") from error
    before = settings_of(TrainConfig(), 1) | record.settings  # a newer setting was at its default
    for key, value in settings.items():
        if (was := before[key]) != value:
            raise VoxtideError(f"{out} holds a run whose {key} is {was}, not {value}. {remedy}")
    return record, tensors


def begin(out: Path, config: TrainConfig) -> None:
    """Clear an earlier run's files, and write the settings as a file that `--config` takes."""
    for name in (RESUME, CURVES, SCORES, PAGE):
        (out / name).unlink(missing_ok=True)
    lines = (f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in flattened(config).items())
    write_whole(out / CONFIG, "".join([_HEADING, *lines]).encode())


def save_run(
    out: Path, record: Record, network: nn.Module, optimiser: torch.optim.Optimizer, state: Tensor
) -> None:
    """Write one file, so that a kill cannot leave its parts at different steps."""
    tensors = {f"network.{name}": value for name, value in network.state_dict().items()}
    for name, parameter in network.named_parameters():
        for key, value in optimiser.state.get(parameter, {}).items():
            tensors[f"{key}.{name}"] = value
    save_tensors(out / RESUME, tensors | {"state": state}, {"record": json.dumps(asdict(record))})


def restore(
    tensors: dict[str, Tensor], network: nn.Module, optimiser: torch.optim.Optimizer
) -> None:
    """Put back what `save_run` wrote."""
    weights = {
        k.removeprefix("network."): v for k, v in tensors.items() if k.startswith("network.")
    }
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise VoxtideError(
            "The saved run has other layers than this network. Pass the same trunk or network, "
            "or give another folder."
        ) from error
    for name, parameter in network.named_parameters():
        for key in ("exp_avg", "exp_avg_sq", "step"):
            if (value := tensors.get(f"{key}.{name}")) is not None:
                like = value if key == "step" else parameter  # moments must lie as the weights do
                held = torch.empty_like(like, device=parameter.device)
                optimiser.state[parameter][key] = held.copy_(value)
