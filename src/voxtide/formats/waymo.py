"""Occ3D-Waymo at 0.4 m: `<split>/<scene>/<frame>_04.npz`."""

import numpy as np

from voxtide.core.benchmarks import OCC3D_WAYMO
from voxtide.core.occupancy import Occupancy
from voxtide.formats.entry import Entry
from voxtide.formats.ids import Ids, observed
from voxtide.store.npz import encode_npz

IDS = Ids(OCC3D_WAYMO, free=23)
LOADED_IDS = Ids(OCC3D_WAYMO, free=15)
"""As training code renumbers them, and so as networks predict them."""
_MASKS = ("origin_voxel_state", "final_voxel_state", "infov")


def read(entry: Entry) -> Occupancy:
    """Read one frame. Its `mask_camera` is what is scored: visible, and in the field of view."""
    arrays = entry.arrays(("voxel_label", *_MASKS))
    ids = IDS.checked(IDS.needed(arrays, "voxel_label", entry.path), entry.path)
    lidar, camera, in_view = (IDS.mask(arrays, name, entry.path) for name in _MASKS)
    return IDS.decode(ids, lidar, mask_camera=camera & in_view)


def encode(occupancy: Occupancy, scene: str, name: str) -> dict[str, bytes]:
    """Return one frame's file by its path."""
    arrays = {
        "voxel_label": IDS.encode(occupancy),
        "origin_voxel_state": observed(occupancy, occupancy.mask_lidar),
        "final_voxel_state": observed(occupancy, occupancy.mask_camera),
        "infov": np.ones(occupancy.grid.shape, np.bool_),
    }
    return {f"{scene}/{name}_04.npz": encode_npz(arrays)}
