"""Occupancies in; pictures, animations and an offline page out. No display or GPU is needed."""

from voxtide.view.movie import MAX_ANIMATION_FRAMES, animation
from voxtide.view.overlay import camera_view
from voxtide.view.page import Page
from voxtide.view.perspective import perspective_view
from voxtide.view.sheet import picture
from voxtide.view.timeline import thin
from voxtide.view.top import top_view

__all__ = [
    "MAX_ANIMATION_FRAMES",
    "Page",
    "animation",
    "camera_view",
    "perspective_view",
    "picture",
    "thin",
    "top_view",
]
