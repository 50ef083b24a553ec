"""OpenOcc v2: `openocc_v2/<scene>/<sample token>/labels.npz`, with flow.

The format has no masks. Ours are extra arrays, which its own loaders pass over.
"""

import numpy as np

from voxtide.core.arrays import Array
from voxtide.core.benchmarks import OPENOCC
from voxtide.core.occupancy import Occupancy, State
from voxtide.formats.entry import Entry
from voxtide.formats.ids import Ids, observed, whole
from voxtide.store.npz import encode_npz

IDS = Ids(OPENOCC, free=16)
_MASKS, _KNOWN = ("mask_lidar", "mask_camera"), "mask_flow"


def read(entry: Entry) -> Occupancy:
    """Read one frame's classes, and its flow, instances and masks if it has them."""
    path, arrays = entry.path, entry.arrays(("semantics", "flow", "instances", _KNOWN, *_MASKS))
    ids = IDS.checked(IDS.needed(arrays, "semantics", path), path)
    layers: dict[str, Array] = {
        name: IDS.mask(arrays, name, path) for name in _MASKS if name in arrays
    }
    if (flow := IDS.flow(arrays, path)) is not None:
        layers["flow_mps"] = flow
        if _KNOWN in arrays:
            flow[~IDS.mask(arrays, _KNOWN, path)] = np.nan
    if "instances" in arrays:
        instances = IDS.shaped(arrays["instances"], "instances", path)
        layers["instance"] = whole(instances, path).astype(np.int32)
    return IDS.decode(ids, **layers)


def encode(occupancy: Occupancy, scene: str, name: str) -> dict[str, bytes]:
    """Return one frame's file by its path. Unknown flow is zero, and outside `mask_flow`."""
    arrays: dict[str, Array] = {"semantics": IDS.encode(occupancy)}
    if occupancy.flow_mps is not None:
        flow = occupancy.flow_mps[..., :2]
        finite = np.isfinite(flow)
        arrays["flow"] = np.where(finite, flow, 0)
        if not finite.all():
            arrays[_KNOWN] = (finite[..., 0] & finite[..., 1]).view(np.uint8)
    if occupancy.instance is not None:
        arrays["instances"] = occupancy.instance
    if occupancy.mask_lidar is not None or (occupancy.state == State.UNOBSERVED.value).any():
        arrays |= {name: observed(occupancy, getattr(occupancy, name)) for name in _MASKS}
    return {f"openocc_v2/{scene}/{name}/labels.npz": encode_npz(arrays)}
