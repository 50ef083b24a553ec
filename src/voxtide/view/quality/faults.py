"""A frame's labels with their faults marked, as a scene that the ordinary views can draw."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from voxtide.core.arrays import I64
from voxtide.core.occupancy import Occupancy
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
    false_free_cells: I64
    trail_cells: I64

    @classmethod
    def of(cls, occupancy: Occupancy, quality: FrameQuality) -> "Faults":
        """Return a frame's faults, without the layers that are not drawn."""
        drawn = Occupancy(
            occupancy.grid, occupancy.state, semantics=occupancy.semantics, top_m=occupancy.top_m
        )
        return cls(drawn, quality.false_free_cells, quality.trail_cells)

    def scene(self) -> Scene:
        """Return the obstacles in grey and the faults in colour. From above, a fault shows."""
        scene = make_scene(replace(self.occupancy, semantics=None))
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
        for what, cells in (("False-free", self.false_free_cells), ("Trail", self.trail_cells)):
            ids = self.occupancy.semantics
            commonest = [] if ids is None else Counter(ids.take(cells).tolist()).most_common(1)
            named = [f" ({n:,} {class_names[k]})" for k, n in commonest if k < len(class_names)]
            parts.append(f"{what} voxels: {len(cells):,}{''.join(named)}.")
        return " ".join(parts)
