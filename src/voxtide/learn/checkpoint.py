"""A network in one safetensors file, which holds its config and needs no pickle."""

from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from voxtide.core.errors import VoxtideError
from voxtide.learn.network import OccupancyNetwork
from voxtide.runtime.config import ModelConfig
from voxtide.runtime.description import CONFIG_KEY, decode_config, encode_config
from voxtide.runtime.engine import SHIPPED
from voxtide.store.files import write_whole


def model_path(name: str) -> Path:
    """Return the file that a user means: the shipped model, a run's model, or the path itself."""
    path = SHIPPED.with_suffix(".safetensors") if name == "shipped" else Path(name)
    return path / "model.safetensors" if path.is_dir() else path


def save_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> None:
    """Write the file whole or not at all."""
    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    write_whole(path, save(plain, metadata))


def load_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Return a file's tensors, on the CPU, and its metadata."""
    try:
        with safe_open(path, "pt") as file:
            names = file.keys()
            return {name: file.get_tensor(name) for name in names}, file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise VoxtideError(
            f"{path} cannot be read as safetensors ({error}). Give a file that voxtide train wrote."
        ) from error


def save_model(network: OccupancyNetwork, path: str | Path) -> None:
    """Write a network's weights and its config."""
    save_tensors(Path(path), network.state_dict(), {CONFIG_KEY: encode_config(network.config)})


def read_model(path: str | Path) -> tuple[ModelConfig, dict[str, Tensor]]:
    """Return the config and the weights that `save_model` wrote."""
    weights, metadata = load_tensors(Path(path))
    return decode_config(metadata.get(CONFIG_KEY), path), weights


def load_model(path: str | Path, trunk: nn.Module | None = None) -> OccupancyNetwork:
    """Return a saved network, on the CPU and in eval mode. `trunk` is as it was in training."""
    config, weights = read_model(path)
    network = OccupancyNetwork(config, trunk)
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise VoxtideError(
            f"The weights in {path} do not fit its config. If it was trained with a trunk of its "
            "own, pass such a module as trunk."
        ) from error
    return network.eval()
