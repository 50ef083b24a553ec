"""The steps of labelling, each of which can be left out to see what it buys."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Stages:
    densify: bool = True
    """Accumulate the whole log. Without it, a frame has only its own returns."""
    boxes: bool = True
    """Accumulate each given box's returns in its own frame."""
    movers: bool = True
    """Do the same for movers found from free space."""
    ground: bool = True
    """Close holes in the ground."""
    occlusion: bool = True
    """Cast rays. Without it, whatever is not occupied is free, as some label sets have it."""
    images: bool = True
    """Take classes from image masks, and trim the voxels that they contradict."""
