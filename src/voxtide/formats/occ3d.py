"""Occ3D-nuScenes: `gts/<scene>/<sample token>/labels.npz`."""

from voxtide.core.benchmarks import OCC3D
from voxtide.core.occupancy import Occupancy
from voxtide.formats.entry import UNNAMED, Entry, is_number
from voxtide.formats.ids import Ids, observed
from voxtide.store.npz import encode_npz

IDS = Ids(OCC3D, free=17)
_MASKS = ("mask_lidar", "mask_camera")


def read(entry: Entry) -> Occupancy:
    """Read one frame's classes and masks."""
    arrays = entry.arrays(("semantics", *_MASKS))
    ids = IDS.checked(IDS.needed(arrays, "semantics", entry.path), entry.path)
    return IDS.decode(ids, **{name: IDS.mask(arrays, name, entry.path) for name in _MASKS})


def encode(occupancy: Occupancy, scene: str, name: str) -> dict[str, bytes]:
    """Return one frame's file by its path. A missing mask is all that was observed."""
    masks = {name: observed(occupancy, getattr(occupancy, name)) for name in _MASKS}
    content = encode_npz({"semantics": IDS.encode(occupancy), **masks})
    return {f"gts/{scene}/{name}/labels.npz": content}


def encode_prediction(occupancy: Occupancy, scene: str, name: str) -> dict[str, bytes]:
    """Return the challenge's file. Tokens need no scene, but every scene has a frame 0."""
    content = encode_npz({UNNAMED: IDS.encode(occupancy, ignore=False)})
    return {f"{scene}/{name}.npz" if is_number(name) else f"{name}.npz": content}
