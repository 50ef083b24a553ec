"""A frame's labels with their faults marked, as a scene that the ordinary views can draw."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from voxtide.core.arrays import F32, I64, U8
from voxtide.core.occupancy import Occupancy, State
from voxtide.labels.quality import FrameQuality
from voxtide.view.report.difference import LEGEND as DIFFERENCES
from voxtide.view.report.difference import Kind
from voxtide.view.scene import OBSTACLE, Classes, Floor, Scene, make_scene

_ROAD, _OBSTACLE, _FALSE_FREE, _TRAIL = range(4)
LEGEND = (
    ("Road or free space", DIFFERENCES[Kind.CLEAR][1]),
    ("Obstacle", DIFFERENCES[Kind.AGREED][1]),
    ("Return in space called free", DIFFERENCES[Kind.MISSED_FREE][1]),
    ("Trail: beams pass through", DIFFERENCES[Kind.FALSE_OBSTACLE][1]),
)


@dataclass(frozen=True, eq=False)
class Faults:
    """All that a picture needs. The cells are flat indices."""

    occupancy: Occupancy
    """With no optional layer, since those are large."""
    tops_m: F32 | None
    """Of its occupied voxels, in order."""
    false_free_cells: I64
    trail_cells: I64
    class_ids: tuple[U8, ...]
    """Of both kinds of cells. Empty without classes."""

    @classmethod
    def of(cls, occupancy: Occupancy, quality: FrameQuality) -> "Faults":
        """Return a frame's faults, without the layers that are not drawn."""
        state, top_m, ids = occupancy.state, occupancy.top_m, occupancy.semantics
        cells = quality.false_free_cells, quality.trail_cells
        tops_m = None if top_m is None else top_m[state == State.OCCUPIED.value]
        class_ids = () if ids is None else tuple(ids.take(each) for each in cells)
        return cls(Occupancy(occupancy.grid, state), tops_m, *cells, class_ids)

    def scene(self) -> Scene:
        """Return the obstacles in grey and the faults in colour. From above, a fault shows."""
        top_m = None
        if self.tops_m is not None:
            top_m = np.full(self.occupancy.grid.shape, np.nan, np.float32)
            top_m[self.occupancy.state == State.OCCUPIED.value] = self.tops_m
        scene = make_scene(replace(self.occupancy, top_m=top_m))
        kinds = scene.obstacles() * np.uint8(_OBSTACLE)
        kinds.flat[self.false_free_cells], kinds.flat[self.trail_cells] = _FALSE_FREE, _TRAIL
        unseen = scene.floor == Floor.UNOBSERVED.value
        colours = np.array([colour for _, colour in LEGEND], np.uint8)
        return replace(
            scene,
            voxels=(kinds + np.uint8(OBSTACLE)) * (kinds > _ROAD),
            floor=np.where(unseen, Floor.UNOBSERVED, Floor.FREE_ROAD).astype(np.uint8),
            ceiling_m=None,
            classes=Classes(kinds, np.zeros_like(scene.floor), (), colours),
        )

    def describe(self, class_names: Sequence[str]) -> str:
        """Say how many voxels are marked, and which class most of them have."""
        parts = []
        kinds = ("False-free", self.false_free_cells), ("Trail", self.trail_cells)
        for (what, cells), ids in zip_longest(kinds, self.class_ids):
            commonest = [] if ids is None else Counter(ids.tolist()).most_common(1)
            named = [f" ({n:,} {class_names[k]})" for k, n in commonest if k < len(class_names)]
            parts.append(f"{what} voxels: {len(cells):,}{''.join(named)}.")
        return " ".join(parts)
