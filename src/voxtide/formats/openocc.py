"""OpenOcc v2: `openocc_v2/<scene>/<sample token>/labels.npz`, with flow and no masks."""

import numpy as np

from voxtide.core.arrays import Array
from voxtide.core.benchmarks import OPENOCC
from voxtide.core.occupancy import Occupancy
from voxtide.formats.entry import Entry
from voxtide.formats.ids import Ids
from voxtide.store.npz import encode_npz

IDS = Ids(OPENOCC, free=16)


def read(entry: Entry) -> Occupancy:
    """Read one frame's classes, and its flow and instances if it has them."""
    path, arrays = entry.path, entry.arrays(("semantics", "flow", "instances"))
    ids = IDS.checked(IDS.needed(arrays, "semantics", path), path)
    layers = {}
    if "flow" in arrays:
        flow = IDS.shaped(arrays["flow"], "flow", path, (2,))
        layers["flow_mps"] = flow.astype(np.float32, copy=False)
    if "instances" in arrays:
        layers["instance"] = IDS.shaped(arrays["instances"], "instances", path).astype(np.int32)
    return IDS.decode(ids, None, **layers)


def encode(occupancy: Occupancy, scene: str, name: str) -> dict[str, bytes]:
    """Return one frame's file by its path. Flow that is unknown in places is zero there."""
    arrays: dict[str, Array] = {"semantics": IDS.encode(occupancy)}
    if occupancy.flow_mps is not None:
        arrays["flow"] = np.nan_to_num(occupancy.flow_mps[..., :2])
    if occupancy.instance is not None:
        arrays["instances"] = occupancy.instance
    return {f"openocc_v2/{scene}/{name}/labels.npz": encode_npz(arrays)}
