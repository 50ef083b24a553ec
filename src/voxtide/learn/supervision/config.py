"""What a network learns from."""

from dataclasses import dataclass

from voxtide.learn.data.config import Amount


@dataclass(frozen=True, kw_only=True)
class SupervisionConfig:
    """The weight of each kind of target."""

    voxels: Amount = 1.0
