from dataclasses import replace

import numpy as np
import pytest

from voxtide.core.benchmarks import BENCHMARKS, own_benchmark
from voxtide.core.class_set import BUILT_IN, ClassSet
from voxtide.core.classes import GEOMETRY_CLASSES, OCC3D_CLASSES, SEMANTICKITTI_CLASSES
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Box, Frame
from voxtide.core.grid import GridSpec
from voxtide.core.log import Log
from voxtide.core.occupancy import Occupancy, State
from voxtide.formats.remap import stand_ins, strangers, to_benchmark
from voxtide.labels.classes import NO_VOTE, choose_scheme
from voxtide.sim import simulate

KITTI = ("unlabeled", *SEMANTICKITTI_CLASSES)


class Stub(Log):
    name = format = "stub"

    def __init__(self, class_names=(), boxed=()):
        self.class_names, self.boxed, self.reads = class_names, boxed, 0

    def __len__(self):
        return 10_000

    def _read(self, index):
        self.reads += 1
        boxes = (Box(np.eye(4), (1, 1, 1), "car", "a"),) * (index in self.boxed)
        return Frame(index, np.eye(4), (), boxes=boxes)


def votes(scheme, log):
    ids = scheme.of_log_class[: len(log.class_names)]
    return [None if index == NO_VOTE else scheme.names[index] for index in ids]


def fallbacks(scheme):
    return tuple(scheme.names[index] for index in (scheme.ground, scheme.static, scheme.mover))


def converted(names, benchmark):
    grid = GridSpec((0, 0, 0), 1.0, (len(names), 1, 1))
    ids = np.arange(len(names), dtype=np.uint8).reshape(grid.shape)
    occupancy = Occupancy(grid=grid, state=np.full_like(ids, State.OCCUPIED), semantics=ids)
    result = to_benchmark(occupancy, names, replace(benchmark, grid=None))
    pairs = zip(names, result.semantics.ravel(), result.state.ravel(), strict=True)
    return {name: benchmark.class_names[index] if state else "" for name, index, state in pairs}


def test_log_with_nothing_gets_three_classes_without_being_read_through():
    log = Stub()
    scheme = choose_scheme(log)
    assert scheme.names == fallbacks(scheme) == ("ground", "static", "mover")
    assert np.flatnonzero(scheme.is_ground).tolist() == [0]
    assert own_benchmark(scheme.names).ground_classes == (0,)
    assert log.reads <= 20


def test_classes_and_boxes_can_be_ignored():
    scheme = choose_scheme(Stub(KITTI, range(10_000)), boxes=False, classes=False)
    assert scheme.names == GEOMETRY_CLASSES
    assert (scheme.of_log_class == NO_VOTE).all()


def test_simulator_keeps_occ3d_ids():
    scheme = choose_scheme(simulate(frames=1))
    assert scheme.names == OCC3D_CLASSES
    assert scheme.of_log_class.tolist() == [*range(17), *[NO_VOTE] * 239]
    assert fallbacks(scheme) == ("other_flat", "others", "others")


def test_log_keeps_its_own_classes_and_gains_the_fallbacks_it_lacks():
    log = Stub(KITTI)
    scheme = choose_scheme(log)
    assert votes(scheme, log) == [None, *SEMANTICKITTI_CLASSES]
    assert fallbacks(scheme) == ("other-ground", "static", "mover")
    grounds = {scheme.names[index] for index in np.flatnonzero(scheme.is_ground)}
    assert grounds == {"road", "parking", "sidewalk", "other-ground", "terrain"}


def test_lidarseg_names_become_occ3d_classes():
    log = Stub(("noise", "flat.driveable_surface", "vehicle.car", "animal", "vehicle.bus.bendy"))
    assert votes(choose_scheme(log), log) == [None, "driveable_surface", "car", "others", "bus"]


def test_boxes_add_only_the_classes_that_the_log_lacks():
    scheme = choose_scheme(Stub(("Road", "Vehicles", "People", "Sky"), range(10_000)))
    names = [scheme.names[scheme.of_category(one)] for one in ("Truck", "pedestrian", "Cyclist")]
    assert names == ["Vehicles", "People", "bicycle"]
    assert not {"car", "pedestrian", "Sky"} & set(scheme.names)


@pytest.mark.parametrize(
    ("name", "categories"),
    {
        "car": "Car Van vehicle.car REGULAR_VEHICLE Cars TYPE_VEHICLE",
        "truck": "Truck BOX_TRUCK TRUCK_CAB LARGE_VEHICLE",
        "bus": "vehicle.bus.bendy SCHOOL_BUS ARTICULATED_BUS",
        "trailer": "VEHICULAR_TRAILER vehicle.trailer",
        "construction_vehicle": "vehicle.construction ConstructionVehicle",
        "pedestrian": "Person_sitting human.pedestrian.child OFFICIAL_SIGNALER",
        "bicycle": "Cyclist BICYCLIST bike",
        "motorcycle": "MOTORCYCLIST",
        "traffic_cone": "movable_object.trafficcone CONSTRUCTION_CONE CONSTRUCTION_BARREL",
        "barrier": "BOLLARD movable_object.barrier",
        "static": "STOP_SIGN",
        "mover": "DOG animal human.pedestrian.stroller",
        "others": "Misc Tram other_vehicle emergency_vehicle static_object.bicycle_rack zeppelin",
    }.items(),
)
def test_box_categories_find_their_class_in_any_letter_case(name, categories):
    scheme = choose_scheme(Stub(boxed=range(3, 10_000, 5)))
    for category in (categories + " " + categories.upper() + " " + categories.lower()).split():
        assert scheme.names[scheme.of_category(category)] == name, category


def test_own_set_takes_what_it_lists_before_what_is_akin():
    log = Stub(KITTI)
    wanted = {"flat": ["road", "ground"], "Big": ["truck", "Van"], "car": [], "rest": ["static"]}
    scheme = choose_scheme(log, wanted)
    vote = dict(zip(KITTI, votes(scheme, log), strict=True))
    assert scheme.names == (*wanted, "mover")
    assert [vote[one] for one in ("sidewalk", "pole", "person")] == ["flat", "rest", "mover"]
    assert [scheme.of_category(one) for one in ("van", "BOX_TRUCK", "suv", "ufo")] == [1, 1, 2, 4]
    assert np.flatnonzero(scheme.is_ground).tolist() == [0]


def test_typo_is_refused_unless_it_is_declared():
    with pytest.raises(VoxtideError, match=r"'pedestrain'.*Did you mean 'pedestrian'"):
        choose_scheme(Stub(), {"people": ["pedestrain"]})
    assert (
        choose_scheme(Stub(), ClassSet({"a": ["cart"]}, custom=["cart"])).of_category("Cart") == 0
    )


def test_unknown_set_and_too_many_classes_are_refused():
    with pytest.raises(VoxtideError, match="occ3d, openocc"):
        choose_scheme(Stub(), "occ4d")
    with pytest.raises(VoxtideError, match="at most 64"):
        choose_scheme(Stub(tuple(f"c{index}" for index in range(70))))


@pytest.mark.parametrize("wanted", [None, *BUILT_IN])
@pytest.mark.parametrize("benchmark_name", BENCHMARKS)
def test_ground_stays_ground_and_obstacles_stay_obstacles(wanted, benchmark_name):
    scheme, target = choose_scheme(Stub(boxed=[0]), wanted), BENCHMARKS[benchmark_name]
    result = converted(scheme.names, target)
    grounds = {target.class_names[index] for index in target.ground_classes}
    assert [result[name] in grounds for name in scheme.names] == [*scheme.is_ground[: len(result)]]
    lost = {name for name, became in result.items() if not became}
    assert lost <= {"others", "traffic_cone"}
    assert lost <= stand_ins(scheme.names, target).keys()


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("occ3d", ("other_flat", "others", "others")),
        ("openocc", ("other_flat", "manmade", "car")),
        ("semantickitti", ("other-ground", "building", "other-vehicle")),
    ],
)
def test_geometry_classes_have_stated_stand_ins(target, expected):
    expected = dict(zip(GEOMETRY_CLASSES, expected, strict=True))
    assert converted(GEOMETRY_CLASSES, BENCHMARKS[target]) == expected
    assert stand_ins(GEOMETRY_CLASSES, BENCHMARKS[target]) == expected


def test_only_a_class_of_unknown_meaning_is_a_stranger():
    assert strangers((*GEOMETRY_CLASSES, "person", "carr"), BENCHMARKS["voxtide"]) == ["carr"]
