"""SemanticKITTI scene completion: `sequences/<NN>/voxels/` and `sequences/<NN>/predictions/`."""

import math

import numpy as np

from voxtide.core.arrays import U8, Array, Bool
from voxtide.core.benchmarks import SEMANTICKITTI
from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy, State
from voxtide.formats.entry import Entry
from voxtide.formats.ids import IGNORE, Ids, observed
from voxtide.readers.semantic_kitti import RAW_IDS

IDS = Ids(SEMANTICKITTI, free=0, first=1)
_UNSCORED_RAW_IDS = (1, 52, 99)
_VOXELS = math.prod(IDS.grid.shape)

_FROM_RAW = np.full(1 << 16, IGNORE, np.uint8)
_TO_RAW = np.zeros(256, "<u2")
for _id, _raw_ids in enumerate(RAW_IDS.values()):
    _FROM_RAW[list(_raw_ids)], _TO_RAW[_id] = _id, _raw_ids[0]


def read(entry: Entry) -> Occupancy:
    """Read a target with its invalid bits."""
    ids = _FROM_RAW.take(_raw(entry))
    return IDS.decode(ids | _bits(entry.beside(".invalid")).view(np.uint8) * np.uint8(IGNORE))


def read_input(entry: Entry) -> Occupancy:
    """Read the voxels of one scan, which have no classes. Only what it saw through is free."""
    hit, seen = _bits(entry), ~_bits(entry.beside(".occluded"))
    invalid = entry.beside(".invalid")  # the test sequences have none
    ignored = None if invalid.size_bytes() is None else _bits(invalid)
    free = seen if ignored is None else seen & ~ignored
    state = np.where(hit, np.uint8(State.OCCUPIED), free.view(np.uint8))
    return Occupancy(IDS.grid, state, mask_lidar=seen, ignored=ignored)


def read_prediction(entry: Entry) -> Occupancy:
    """Read a prediction, which holds raw ids."""
    raw = _raw(entry)
    ids = _FROM_RAW.take(raw)
    for stray in np.setdiff1d(raw[ids == IGNORE], _UNSCORED_RAW_IDS):
        raise VoxtideError(
            f"{entry.path} holds the id {stray}, which is no raw id of SemanticKITTI. Map training "
            "ids back with learning_map_inv: 0 is empty, 10 car, 40 road."
        )
    return IDS.decode(IDS.checked(ids, entry.path))


def encode(occupancy: Occupancy, scene: str, name: str) -> dict[str, bytes]:
    """Return a target's files by their paths, or with no classes those of an input."""
    stem = _stem(scene, name)
    unobserved = occupancy.state == State.UNOBSERVED.value
    if occupancy.semantics is not None:
        label = _TO_RAW.take(IDS.encode(occupancy))
        return {f"{stem}.invalid": _packed(unobserved), f"{stem}.label": label.tobytes()}
    invalid = unobserved if occupancy.ignored is None else occupancy.ignored
    hit, seen = occupancy.state == State.OCCUPIED.value, observed(occupancy, occupancy.mask_lidar)
    return {f"{stem}.invalid": _packed(invalid), **encode_input(hit, seen != 0, scene, name)}


def encode_input(hit: Bool, seen: Bool, scene: str, name: str) -> dict[str, bytes]:
    """Return the files of the voxels that one scan hit and saw, by their paths."""
    stem = _stem(scene, name)
    return {f"{stem}.occluded": _packed(~seen), f"{stem}.bin": _packed(hit)}


def encode_prediction(occupancy: Occupancy, scene: str, name: str) -> dict[str, bytes]:
    """Return a prediction's file by its path."""
    label = _TO_RAW.take(IDS.encode(occupancy))
    return {f"sequences/{scene}/predictions/{name}.label": label.tobytes()}


def _stem(scene: str, name: str) -> str:
    return f"sequences/{scene}/voxels/{name}"


def _raw(entry: Entry) -> Array:
    return _sized(entry, 2 * _VOXELS, "a uint16").view("<u2").reshape(IDS.grid.shape)


def _bits(entry: Entry) -> Bool:
    bits = np.unpackbits(_sized(entry, _VOXELS // 8, "a bit"))
    return bits.view(np.bool_).reshape(IDS.grid.shape)


def _sized(entry: Entry, size_bytes: int, unit: str) -> U8:
    found = entry.size_bytes()
    if found is None:
        raise VoxtideError(f"{entry.path} is missing. Copy the whole voxels folder.")
    if found != size_bytes:
        raise VoxtideError(
            f"{entry.path} has {found:,} bytes, not {size_bytes:,}. Give a scene completion "
            f"file, with {unit} for each of 256 x 256 x 32 voxels."
        )
    return np.frombuffer(entry.content(), np.uint8)


def _packed(bits: Bool) -> bytes:
    return np.packbits(bits).tobytes()
