"""Open whatever a user gives as a model."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeGuard

from voxtide.core.errors import VoxtideError
from voxtide.core.extras import needs_extra
from voxtide.runtime.engine import SHIPPED, Engine
from voxtide.runtime.session import OnnxEngine

if TYPE_CHECKING:
    from voxtide.learn.network import OccupancyNetwork

Model: TypeAlias = "str | PathLike[str] | OccupancyNetwork | None"
"""An .onnx, a .safetensors, a training folder, a network, or None for the shipped model."""
ONNX, WEIGHTS = ".onnx", ".safetensors"
_IN_FOLDER, _SHIPPED_NAME = "model.safetensors", "shipped"


def is_path(model: Model) -> TypeGuard[str | PathLike[str]]:
    """Return whether `model` is the user's file or folder."""
    return isinstance(model, str | PathLike) and str(model) != _SHIPPED_NAME


def model_file(model: str | PathLike[str]) -> Path:
    """Return the absolute path of the file that `model` means."""
    path = SHIPPED.with_suffix(WEIGHTS) if str(model) == _SHIPPED_NAME else Path(model)
    path = path.expanduser().absolute()
    path = path / _IN_FOLDER if path.is_dir() else path
    remedy = f"Give an {ONNX} file, a {WEIGHTS} file or a folder that voxtide train wrote."
    if not path.is_file():
        raise VoxtideError(f"There is no model at {path}. {remedy}")
    if path.suffix.lower() not in (ONNX, WEIGHTS):
        raise VoxtideError(f"{path} is not a kind of model that voxtide reads. {remedy}")
    return path


def open_engine(model: Model, device: str | None = None, threads: int | None = None) -> Engine:
    """Return what runs `model`. Only an ONNX file needs no PyTorch."""
    on_cpu = device in (None, "cpu")
    if model is None or str(model) == _SHIPPED_NAME:
        model = SHIPPED if on_cpu else SHIPPED.with_suffix(WEIGHTS)
    if isinstance(model, str | PathLike):
        model = model_file(model)
        if model.suffix.lower() == ONNX:
            if not on_cpu:
                raise VoxtideError(f"{model} runs on the CPU. For {device}, give its {WEIGHTS}.")
            return OnnxEngine(model, threads)
    with needs_extra("learn", "A model that is not an ONNX file"):
        from voxtide.learn.streaming import TorchEngine
    return TorchEngine(model, device)
