"""How to read a log. Imports nothing heavy, since `--help` shows it."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The user's choices. Each format takes those that apply to it.

    Parameters
    ----------
    scene
        Which log to open, by name, where the path holds several.
    topic
        A bag's point cloud topic; repeat it for several LiDARs. By default, all that can be merged.
    world_frame
        A bag's fixed frame. By default, one is chosen from its tf tree.
    ego_frame
        A bag's vehicle frame. By default, one is chosen from its tf tree.
    body_m
        The box that a bag's vehicle fills in the ego frame: its least x, y and z, and then its
        greatest, in metres. Returns inside are left out, as well as those of the learned body.
    poses
        auto: the log's own, estimated if it has none and levelled if they are planar. given: the
        log's own, untouched. refine: improve them with KISS-ICP. estimate: use KISS-ICP alone.
    deskew
        Take the ego's motion out of scans that were recorded with it.
    """

    scene: str | None = None
    topic: tuple[str, ...] = ()
    world_frame: str | None = None
    ego_frame: str | None = None
    body_m: tuple[float, float, float, float, float, float] | None = None
    poses: Literal["auto", "given", "refine", "estimate"] = "auto"
    deskew: bool = True
