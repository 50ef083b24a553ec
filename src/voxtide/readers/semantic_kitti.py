"""SemanticKITTI's point labels."""

from pathlib import Path

import numpy as np

from voxtide.core.arrays import U8, Bool
from voxtide.core.errors import VoxtideError
from voxtide.readers.files import reading

CREDIT = "SemanticKITTI (CC BY-NC-SA 4.0): Behley et al."
RAW_IDS = {
    "unlabeled": (0,),
    "car": (10, 252),
    "bicycle": (11,),
    "motorcycle": (15,),
    "truck": (18, 258),
    "other-vehicle": (20, 13, 16, 256, 257, 259),
    "person": (30, 254),
    "bicyclist": (31, 253),
    "motorcyclist": (32, 255),
    "road": (40, 60),
    "parking": (44,),
    "sidewalk": (48,),
    "other-ground": (49,),
    "building": (50,),
    "fence": (51,),
    "vegetation": (70,),
    "trunk": (71,),
    "terrain": (72,),
    "pole": (80,),
    "traffic-sign": (81,),
}
"""In the order of the training ids. The first of each is the one that is written."""
CLASS_NAMES = tuple(RAW_IDS)
_FIRST_MOVING, _LAST_MOVING = 252, 259

_CLASS_OF_RAW = np.zeros(1 << 16, np.uint8)
for _class, _ids in enumerate(RAW_IDS.values()):
    _CLASS_OF_RAW[list(_ids)] = _class


def read_labels(path: Path, points: int) -> tuple[U8, Bool]:
    """Return each point's index into `CLASS_NAMES`, and whether it moves."""
    with reading(path):
        if (size := path.stat().st_size) != 4 * points:
            raise VoxtideError(
                f"{path} has {size:,} bytes, but its scan's {points:,} points need {4 * points:,}. "
                "One of the two is truncated or from another sequence: copy them again."
            )
        raw = np.fromfile(path, "<u4").astype(np.uint16)  # the high half is the instance
    return _CLASS_OF_RAW.take(raw), (raw >= _FIRST_MOVING) & (raw <= _LAST_MOVING)
