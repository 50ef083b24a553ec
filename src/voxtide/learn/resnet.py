"""A plain ResNet, into which timm's ImageNet weights load."""

import re
from pathlib import Path

import torch
from torch import Tensor, nn

from voxtide.core.errors import VoxtideError
from voxtide.core.extras import needs_extra

_BLOCKS = {"resnet18": (2, 2, 2, 2), "resnet50": (3, 4, 6, 3)}
_MEAN, _SPREAD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)  # ImageNet's, from 0 to 255


def _normed(c_in: int, c_out: int, size: int, stride: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(c_in, c_out, size, stride, size // 2, bias=False)
    return [convolution, nn.BatchNorm2d(c_out)]


class Block(nn.Module):
    """A basic residual block, or a bottleneck."""

    def __init__(self, c_in: int, c_out: int, stride: int = 1, bottleneck: bool = False) -> None:
        super().__init__()
        layers = [(c_in, c_out, 3, stride), (c_out, c_out, 3, 1)]
        if bottleneck:
            inner = c_out // 4
            layers = [(c_in, inner, 1, 1), (inner, inner, 3, stride), (inner, c_out, 1, 1)]
        parts = [part for layer in layers for part in (*_normed(*layer), nn.ReLU(inplace=True))]
        self.body = nn.Sequential(*parts[:-1])
        nn.init.constant_(parts[-2].get_parameter("weight"), 0.1)  # learns sooner from scratch
        self.downsample: nn.Module = nn.Identity()
        if stride > 1 or c_in != c_out:
            self.downsample = nn.Sequential(*_normed(c_in, c_out, 1, stride))

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu_(self.body(features) + self.downsample(features))


class ResNet(nn.Module):
    """The first `stages` of "resnet18" or "resnet50", at strides 4, 8, 16 and 32."""

    def __init__(self, name: str, stages: int = 4) -> None:
        super().__init__()
        if name not in _BLOCKS:
            raise VoxtideError(f"The backbone is {name!r}. Choose from {', '.join(_BLOCKS)}.")
        self.name, is_deep = name, name == "resnet50"
        self.widths = [(256 if is_deep else 64) << stage for stage in range(stages)]
        self.stem = nn.Sequential(*_normed(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1), nn.ReLU(True))
        self.stages = nn.ModuleList()
        for stage, (c_in, width) in enumerate(zip([64, *self.widths], self.widths, strict=False)):
            rest = (Block(width, width, 1, is_deep) for _ in range(_BLOCKS[name][stage] - 1))
            self.stages.append(nn.Sequential(Block(c_in, width, 2 if stage else 1, is_deep), *rest))
        self.gain: Tensor
        self.offset: Tensor
        self.register_buffer("gain", 1 / torch.tensor(_SPREAD), persistent=False)
        self.register_buffer("offset", -torch.tensor(_MEAN) * self.gain, persistent=False)

    def forward(self, images: Tensor) -> list[Tensor]:
        """Return each stage's (N, C, h, w) features of uint8 (N, H, W, 3) RGB pictures."""
        features = [self.stem((images * self.gain + self.offset).permute(0, 3, 1, 2))]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return features[1:]

    def load_pretrained(self, path: Path | str | None = None) -> None:
        """Load a safetensors file with timm's or torchvision's names, or else download timm's."""
        with needs_extra("learn", "Loading a ResNet"):
            from safetensors import SafetensorError
            from safetensors.torch import load_file
        path = download(self.name) if path is None else path
        try:
            weights = {_renamed(key): value for key, value in load_file(path).items()}
            self.load_state_dict({key: weights[key] for key in self.state_dict()})
        except (OSError, SafetensorError, KeyError, RuntimeError) as error:
            cause = "its layers differ" if isinstance(error, KeyError | RuntimeError) else error
            raise VoxtideError(
                f"{path} cannot be loaded as a {self.name}: {cause}. "
                f"Give model.safetensors of timm/{self.name}.a1_in1k."
            ) from None


def download(name: str) -> Path:
    """Return timm's ImageNet weights from the Hugging Face cache, fetched if they are not there."""
    with needs_extra("learn", "Downloading a ResNet"):
        from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
    constants.HF_HUB_DISABLE_TELEMETRY = True  # Accelerate has imported it before we could ask
    source = f"timm/{name}.a1_in1k", "model.safetensors"
    cached = try_to_load_from_cache(*source)
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(*source))
    except Exception as error:  # its HTTP client's errors share no narrower base
        raise VoxtideError(
            f"{'/'.join(source)} cannot be fetched from Hugging Face ({type(error).__name__}). "
            "Go online once, give a copy of that file, or train from scratch."
        ) from None


def _renamed(key: str) -> str:
    """Return our name for one of timm's."""
    key = re.sub(r"^conv1", "stem.0", re.sub(r"^bn1", "stem.1", key))
    key = re.sub(r"^layer(\d)", lambda found: f"stages.{int(found[1]) - 1}", key)
    return re.sub(
        r"(conv|bn)(\d)", lambda found: f"body.{3 * int(found[2]) - 3 + (found[1] == 'bn')}", key
    )
