"""Which class of one set stands for a class or a box category of another."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from voxtide.core.classes import GROUND_CLASSES, OCC3D_CLASSES, SYNONYMS, THIN_CLASSES, occ3d_class

_VEHICLE, _FIXED = "other_vehicle vehicle mover", "manmade static"
_KINDS = {  # kind: (the broader classes that hold it, nearest first; the names that it holds)
    "car": ("mover", "regular_vehicle van minivan suv sedan taxi police automobile"),
    "truck": (_VEHICLE, "box_truck truck_cab large_vehicle lorry pickup"),
    "bus": (_VEHICLE, "school_bus articulated_bus coach"),
    "trailer": (_VEHICLE, "vehicular_trailer caravan"),
    "construction_vehicle": (_VEHICLE, "excavator forklift tractor crane"),
    "other_vehicle": (
        "vehicle others mover",
        "tram train on_rails railed_vehicle emergency_vehicle ambulance",
    ),
    "bicycle": ("cyclist mover", ""),
    "motorcycle": ("mover", "moped"),
    "cyclist": ("bicycle mover", "biker"),
    "motorcyclist": ("motorcycle cyclist mover", ""),
    "pedestrian": ("mover", "person_sitting official_signaler child adult worker"),
    "mover": (
        "",
        "animal dog stroller wheelchair wheeled_device wheeled_rider personal_mobility dynamic",
    ),
    "traffic_cone": ("others static", "construction_barrel"),
    "barrier": ("fence others static", "bollard guard_rail guardrail"),
    "others": (
        "static",
        "misc unknown debris pushable_pullable bicycle_rack "
        "message_board_trailer traffic_light_trailer",
    ),
    "sign": (_FIXED, "stop_sign"),
    "traffic_light": (_FIXED, ""),
    "pole": (_FIXED, "post"),
    "fence": (_FIXED, ""),
    "manmade": ("static", "wall bridge tunnel structure house ceiling"),
    "vegetation": ("static", "tree bush hedge"),
    "trunk": ("vegetation static", ""),
    "static": ("", ""),
    "driveable_surface": (
        "ground",
        "drivable_surface drivable_area street asphalt lane marking lane_marker crosswalk",
    ),
    "parking": ("driveable_surface ground", ""),
    "sidewalk": ("ground", "pavement footpath curb kerb"),
    "terrain": ("walkable ground", "grass soil dirt gravel sand lawn"),
    "other_flat": ("walkable ground", "rail_track"),
    "ground": ("other_flat walkable", "floor"),
}
_KIND_OF = {name: kind for kind, (_, held) in _KINDS.items() for name in (kind, *held.split())}
_SPELLINGS = (
    ("pedestrian", "person", "people", "human"),
    ("bicycle", "bike"),
    ("motorcycle", "motorbike"),
    ("traffic_cone", "construction_cone", "cone", "trafficcone"),
    ("others", "general_object", "other", "other_object"),
    ("cyclist", "bicyclist", "rider"),
)
_NOTHING = frozenset(
    {"unlabeled", "unlabelled", "unclassified", "undefined", "void", "ignore", "ignored", "none"}
    | {"sky", "noise", "outlier", "free", "empty", "ego", "ego_vehicle", "vehicle_ego"}
    | {"out_of_roi", "rectification_border", "never_classified", "unused", ""}
)


def plain(name: str) -> str:
    """Return a name in lower case, with one underscore between its words."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


_SAME = {
    plain(name): tuple(map(plain, group)) for group in (*SYNONYMS, *_SPELLINGS) for name in group
}
_KIND_OF |= {name: _KIND_OF[one] for name, same in _SAME.items() for one in same if one in _KINDS}
_JOINED = {name.replace("_", ""): kind for name, kind in _KIND_OF.items()}


def is_nothing(name: str) -> bool:
    """Return whether a class says nothing about a surface, as sky, noise and unlabeled do."""
    return plain(name) in _NOTHING


def known_names() -> list[str]:
    """Return the plain names whose meaning is known."""
    return list(_KIND_OF)


def kind_of(name: str) -> str:
    """Return the common name of what a class or a category is, or "" if it is unknown."""
    if index := occ3d_class(name.strip()):
        return OCC3D_CLASSES[index]
    words = plain(name).split("_")  # the last word says what it is, as in `parked car`
    endings = ("".join(words[start:]) for start in range(len(words)))
    spellings = (spelling for end in endings for spelling in (end, end.removesuffix("s")))
    return next((_JOINED[spelling] for spelling in spellings if spelling in _JOINED), "")


@lru_cache(maxsize=4096)
def is_ground(name: str) -> bool:
    """Return whether a class is driven or walked on.

    The whole name must be known: by its last word alone, `debris on road` would be.
    """
    is_known = plain(name).replace("_", "") in _JOINED or occ3d_class(name.strip()) > 0
    return is_known and kind_of(name) in GROUND_CLASSES


@lru_cache(maxsize=4096)
def is_thin(name: str) -> bool:
    """Return whether a class is about one voxel across."""
    return kind_of(name) in THIN_CLASSES


@lru_cache(maxsize=4096)
def lineage(name: str) -> tuple[str, ...]:
    """Return the plain names of the classes that can hold `name`, nearest first."""
    kind = kind_of(name)
    broader = _KINDS[kind][0].split() if kind else []
    # `vehicle` and `walkable` are broader here than their synonyms, `car` and `sidewalk`.
    wider = [
        (one,) if one in ("vehicle", "walkable") else _SAME.get(one, (one,)) for one in broader
    ]
    names = (plain(name), kind, *_SAME.get(kind, ()), *(one for same in wider for one in same))
    return tuple(dict.fromkeys(filter(None, names)))


def first_of(wanted: Iterable[str], names: Sequence[str]) -> int | None:
    """Return the index in `names` of the first of these plain names that it has."""
    plains = list(map(plain, names))
    return next((plains.index(name) for name in wanted if name in plains), None)
