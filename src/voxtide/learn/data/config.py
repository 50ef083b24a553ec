"""Where examples come from."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]


@dataclass(frozen=True, kw_only=True)
class DataConfig:
    """The simulator, unless `labels` or `logs` are given."""

    labels: tuple[str, ...] = ()
    """Label folders, folders of them, or Occ3D's tree."""
    val_labels: tuple[str, ...] = ()
    """Labels to validate on. By default, a part of `labels` is held out."""
    logs: tuple[str, ...] = ()
    """Logs with no labels, or folders of them."""
    val_logs: tuple[str, ...] = ()
    """Logs to validate on. By default, a part of `logs` is held out."""
    log: str = ""
    """nuScenes' folder for Occ3D's tree, or the log of one label folder if it has moved."""
    own_classes: bool = False
    """Give the model the labels' classes, and do not map them to its own."""
    mask_camera: bool = False
    """Learn and score only where the labels say that cameras see."""
    sweeps: bool = True
    """Feed the live map the log's unlabelled frames too, such as nuScenes' non-key sweeps."""
    clips: Positive = 64
    """How many to simulate."""
    frames: Positive = 20
    """In a simulated clip."""
    val_clips: Positive = 4
    """The most that are validated on during the run."""
    scenes: tuple[str, ...] = ()
    """Simulated scenes, drawn evenly. By default, mostly streets, with some hard cases."""
    held_out_debris: tuple[str, ...] = ()
    """Kinds of debris that simulated training clips never hold."""
    cameras: bool = False
    """Cache pictures even if the model takes none, to share clips with one that does."""
    augment: bool = True
    """Flip and turn the grid, anew for each pass through a clip."""
    cache: str = ""
    """The folder of examples, which runs may share. By default, cache in the run's folder."""
    workers: Count = 0
    """Processes that make examples; 0 for one on each core."""
    prepare_minutes: Amount = 0.0
    """Stop making examples after this long, and train on the clips that exist; 0 for no limit."""
    loaders: Count = 0
    """Processes that load examples; 0 to load them in the training process."""
    device_share: Annotated[float, Meta(ge=0, le=1)] = 0.5
    """The examples stay on the GPU, and need no loaders, if they fit in this share of its room."""
