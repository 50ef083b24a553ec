"""The label sets' classes, and how the data sets' own category names map to Occ3D's."""

_MEMBERS: dict[str, tuple[str, ...]] = {
    "others": (),
    "barrier": ("movable_object.barrier",),
    "bicycle": ("vehicle.bicycle",),
    "bus": ("vehicle.bus", "vehicle.bus.bendy", "vehicle.bus.rigid"),
    "car": ("vehicle.car",),
    "construction_vehicle": ("vehicle.construction",),
    "motorcycle": ("vehicle.motorcycle",),
    "pedestrian": (
        "human.pedestrian.adult",
        "human.pedestrian.child",
        "human.pedestrian.construction_worker",
        "human.pedestrian.police_officer",
    ),
    "traffic_cone": ("movable_object.trafficcone",),
    "trailer": ("vehicle.trailer",),
    "truck": ("vehicle.truck",),
    "driveable_surface": ("flat.driveable_surface",),
    "other_flat": ("flat.other",),
    "sidewalk": ("flat.sidewalk",),
    "terrain": ("flat.terrain",),
    "manmade": ("static.manmade",),
    "vegetation": ("static.vegetation",),
}
OCC3D_CLASSES = tuple(_MEMBERS)
"""In Occ3D's order and spelling. Its 18th id, free, is a state here and not a class."""

OPENOCC_CLASSES = tuple(
    OCC3D_CLASSES[index] for index in (4, 10, 9, 3, 5, 2, 6, 7, 8, 1, 11, 12, 13, 14, 15, 16)
)
WAYMO_CLASSES = (
    *("general_object", "vehicle", "pedestrian", "sign", "cyclist", "traffic_light", "pole"),
    *("construction_cone", "bicycle", "motorcycle", "building", "vegetation", "tree_trunk"),
    *("road", "walkable"),
)
SEMANTICKITTI_CLASSES = (
    *("car", "bicycle", "motorcycle", "truck", "other-vehicle", "person", "bicyclist"),
    *("motorcyclist", "road", "parking", "sidewalk", "other-ground", "building", "fence"),
    *("vegetation", "trunk", "terrain", "pole", "traffic-sign"),
)
GEOMETRY_CLASSES = ("ground", "static", "mover")
"""What can be told with no annotation."""
SYNONYMS = (
    ("others", "general_object"),
    ("pedestrian", "person"),
    ("driveable_surface", "road"),
    ("sidewalk", "walkable"),
    ("other_flat", "other-ground"),
    ("traffic_cone", "construction_cone"),
    ("manmade", "building"),
    ("car", "vehicle"),
    ("cyclist", "bicyclist"),
    ("trunk", "tree_trunk"),
    ("sign", "traffic-sign"),
)
"""Two label sets' names for one class. Occ3D's comes first."""
GROUND_CLASSES = frozenset(
    {"driveable_surface", "parking", "other_flat", "sidewalk", "terrain", "ground"}
)
THIN_CLASSES = frozenset(
    {"bicycle", "motorcycle", "pedestrian", "cyclist", "motorcyclist"}
    | {"traffic_cone", "sign", "traffic_light", "pole", "trunk"}
)
"""Both hold kinds. For a user's own names, ask `kinship.is_ground` and `kinship.is_thin`."""

_ID_OF_NAME = {
    member: index
    for index, (name, members) in enumerate(_MEMBERS.items())
    for member in (name, *members)
}


def occ3d_class(category: str) -> int:
    """Return the index in `OCC3D_CLASSES` of a nuScenes or Occ3D name. Any other is `others`."""
    return _ID_OF_NAME.get(category.lower(), 0)
