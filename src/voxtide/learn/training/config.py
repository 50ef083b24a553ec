"""Everything that decides a run."""

from dataclasses import dataclass, field
from typing import Literal

from voxtide.learn.data.config import Amount, Count, DataConfig, Positive
from voxtide.learn.supervision.config import SupervisionConfig
from voxtide.runtime.config import ModelConfig


@dataclass(frozen=True, kw_only=True)
class OptimisationConfig:
    """A linear warm-up and a cosine decay."""

    optimiser: Literal["muon", "adamw"] = "muon"
    """Muon takes the convolutions and matrices, and leaves the rest to AdamW."""
    steps: Positive = 1000
    minutes: Amount = 0.0
    """If above 0, the schedule runs over this much wall-clock time in place of `steps`."""
    batch: Positive = 4
    """Streams in each process."""
    unroll: Positive = 2
    """Frames of each stream in a step. Gradients flow through the state between them."""
    learning_rate: Amount = 2e-3
    backbone_rate: Amount = 0.1
    """The share of the learning rate that a pretrained picture encoder gets."""
    warmup_steps: Count = 30
    weight_decay: Amount = 0.01
    clip_norm: Amount = 5.0
    """The gradient's greatest length; 0 for no limit."""
    class_weights: Literal["sqrt", "inverse", "none"] = "sqrt"
    lovasz: Amount = 0.0
    soft_iou: Amount = 0.0
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    """auto is bf16 on a GPU that has it, and otherwise fp32."""
    channels_last: bool = True
    compile: bool = False
    validations: Positive = 5
    """How many, evenly spread. The last is at the end."""
    save_every_s: Amount = 60.0


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """A model, its data and its optimisation."""

    model: ModelConfig = field(default_factory=ModelConfig)
    data: DataConfig = field(default_factory=DataConfig)
    supervision: SupervisionConfig = field(default_factory=SupervisionConfig)
    optimisation: OptimisationConfig = field(default_factory=OptimisationConfig)
    seed: Count = 0
    """Of the first weights, the clips' order and the augmentation."""
    start_from: str = ""
    """A model.safetensors to take the first weights from, or shipped."""
    pretrained: bool = False
    """Start the picture encoder from ImageNet's weights, which are downloaded."""

    @property
    def has_pictures(self) -> bool:
        """Whether the examples hold any."""
        return self.model.cameras or self.data.cameras

    @property
    def rendered_arrays(self) -> tuple[str, ...]:
        """The cached arrays that rendering takes as targets."""
        return self.supervision.arrays(self.has_pictures)
