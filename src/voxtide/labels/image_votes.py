"""Classes for returns, from the image masks of the cameras that really see them."""

from collections.abc import Sequence
from math import radians

import numpy as np

from voxtide.core.arrays import F32, U8, Bool
from voxtide.core.poses import make_pose
from voxtide.ground.points import heights_above_ground
from voxtide.kernels.visibility.pixels import nearest_around, plain_classes
from voxtide.labels.classes import NO_VOTE, ClassScheme
from voxtide.labels.picture import Picture
from voxtide.tracking.scan import Scan

_GROUND_M = 0.15  # returns between these two heights above the ground could be either
_OBSTACLE_M = 0.25
_FARTHEST_M = 80.0  # as far as the ground is known
_BORDER_RAD = radians(0.2)
_CELL_RAD, _REACH = radians(0.75), 2  # together, the gap between the beams of a sparse LiDAR
_SAME_SURFACE_SHARE, _SAME_SURFACE_M = 0.1, 0.3


def vote(scan: Scan, pictures: Sequence[Picture], scheme: ClassScheme) -> U8:
    """Return the (N,) ids. A return has `NO_VOTE` unless all the cameras that see it agree."""
    heights_m = heights_above_ground(scan.points)
    on_ground, raised = heights_m < _GROUND_M, heights_m > _OBSTACLE_M
    votes, disputed = np.full(len(scan), NO_VOTE, np.uint8), np.zeros(len(scan), np.bool_)
    for picture in pictures:
        near, found = picture.place(make_pose(scan.centre_m), scan.points)
        border_px = max(round(_BORDER_RAD * picture.optics.focal_px), 1)
        ids = scheme.of_log_class.take(plain_classes(picture.mask, found, border_px, NO_VOTE))
        fits = np.where(scheme.is_ground.take(ids), on_ground[near], raised[near])
        fits &= found[:, 2] < _FARTHEST_M
        sure = (ids != NO_VOTE) & fits & _in_front(picture, found, ~on_ground[near])
        near, ids = near[sure], ids[sure]
        earlier = votes[near]
        disputed[near[(earlier != NO_VOTE) & (earlier != ids)]] = True
        votes[near] = ids
    votes[disputed] = NO_VOTE
    return votes


def _in_front(picture: Picture, found: F32, hides: Bool) -> Bool:
    """Return which returns have no nearer one beside them in the picture.

    A LiDAR sees around things that hide the view from a camera, since the two are not in one place.
    """
    cell_px = max(_CELL_RAD * picture.optics.focal_px, 1.0)
    nearest_m = nearest_around(found, hides, picture.optics.size, cell_px, _REACH)
    return np.asarray(found[:, 2] <= nearest_m * (1 + _SAME_SURFACE_SHARE) + _SAME_SURFACE_M)
