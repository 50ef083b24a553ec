"""A prediction against its truth, as a scene that the ordinary views can draw."""

from dataclasses import replace
from enum import IntEnum

import numpy as np

from voxtide.core.arrays import U8, Bool
from voxtide.core.occupancy import Occupancy, State
from voxtide.view.scene import BAND_TOP_M, OBSTACLE, ROAD, Classes, Floor, Scene, make_scene


class Kind(IntEnum):
    """How a voxel's prediction stands to its truth. From above, the highest in a column shows."""

    CLEAR = 0
    FREE_UNSEEN = 1
    AGREED = 2
    WRONG_CLASS = 3
    MISSED_UNOBSERVED = 4
    FALSE_OBSTACLE = 5
    MISSED_FREE = 6


LEGEND = {
    Kind.MISSED_FREE: ("Missed and called free", (240, 84, 40)),
    Kind.FALSE_OBSTACLE: ("False obstacle", (56, 146, 255)),
    Kind.MISSED_UNOBSERVED: ("Missed but unobserved", (168, 164, 100)),
    Kind.WRONG_CLASS: ("Wrong class", (246, 196, 232)),
    Kind.AGREED: ("Agreed obstacle", (108, 115, 128)),
    Kind.FREE_UNSEEN: ("Free where the truth is unobserved", (50, 38, 116)),
    Kind.CLEAR: ("Road, or no difference", (24, 29, 38)),
}
"""The colours differ in lightness or along blue to yellow, so colour-blind readers keep them."""

_BY_STATES = np.zeros((len(State), len(State)), np.uint8)  # [truth, prediction]
_BY_STATES[State.UNOBSERVED, State.FREE] = Kind.FREE_UNSEEN
_BY_STATES[State.FREE, State.OCCUPIED] = Kind.FALSE_OBSTACLE
_BY_STATES[State.OCCUPIED] = Kind.MISSED_UNOBSERVED, Kind.MISSED_FREE, Kind.AGREED


def classify(prediction: Occupancy, truth: Occupancy) -> U8:
    """Return the (X, Y, Z) `Kind`s. The truth's ignored and interior voxels are clear."""
    kinds: U8 = _BY_STATES[truth.state, prediction.state]
    if prediction.semantics is not None and truth.semantics is not None:
        misnamed = (kinds == Kind.AGREED.value) & (prediction.semantics != truth.semantics)
        kinds[misnamed] = Kind.WRONG_CLASS
    for unjudged in (truth.ignored, truth.interior):
        if unjudged is not None:
            kinds[unjudged] = Kind.CLEAR
    return kinds


def difference_scene(prediction: Occupancy, truth: Occupancy) -> Scene:
    """Return the differences as solids, on the truth's road.

    Free space cannot be drawn solid, so a claim to it tints the floor, if it is near the road.
    """
    scene, kinds = make_scene(truth), classify(prediction, truth)
    grid = truth.grid
    z_m = grid.lower_m[2] + (np.arange(grid.shape[2]) + 0.5) * grid.voxel_size_m

    def up_to(height_m: float) -> Bool:
        return np.array([z_m - row[:, None] <= height_m for row in scene.road_z_m])

    is_road = scene.voxels == ROAD
    solid = (kinds > Kind.AGREED.value) | ((kinds == Kind.AGREED.value) & ~is_road)
    if scene.ceiling_m is not None:
        solid &= up_to(scene.ceiling_m) | (kinds > Kind.AGREED.value)
    band = up_to(BAND_TOP_M) & ~up_to(0.0)
    claimed = (kinds == Kind.FREE_UNSEEN.value) & band
    tint = (kinds * (claimed | (solid & is_road))).max(axis=2)
    unseen = (scene.floor == Floor.UNOBSERVED.value) & (tint == Kind.CLEAR.value)
    unseen &= ((truth.state == State.UNOBSERVED.value) & band).any(axis=2)  # not a solid's inside
    colours = np.array([LEGEND[kind][1] for kind in Kind], np.uint8)
    return replace(
        scene,
        voxels=(kinds + np.uint8(OBSTACLE)) * solid,  # the top view shows the highest code
        floor=np.where(unseen, Floor.UNOBSERVED, Floor.FREE_ROAD).astype(np.uint8),
        ceiling_m=None,
        classes=Classes(kinds, tint, (), colours),
    )
