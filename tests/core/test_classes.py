from voxtide.core.benchmarks import BENCHMARKS, own_benchmark
from voxtide.core.classes import OCC3D_CLASSES, occ3d_class


def test_names_map_to_the_ids_of_occ3d():
    expected = {
        "movable_object.barrier": 1,
        "vehicle.bus.bendy": 3,
        "car": 4,
        "human.pedestrian.police_officer": 7,
        "human.pedestrian.stroller": 0,
        "vehicle.emergency.police": 0,
        "movable_object.trafficcone": 8,
        "vehicle.truck": 10,
        "flat.other": 12,
        "static.vegetation": 16,
    }
    assert {name: occ3d_class(name) for name in expected} == expected
    assert len(OCC3D_CLASSES) == 17


def test_ground_and_thin_classes_are_told_by_their_meaning():
    own = own_benchmark(("Road", "asphalt", "flat.sidewalk", "debris on road", "Person", "Wall"))
    assert (own.ground_classes, own.thin_classes) == ((0, 1, 2), (4,))
    kitti, waymo = BENCHMARKS["semantickitti"], BENCHMARKS["occ3d-waymo"]
    assert kitti.ground_classes == (8, 9, 10, 11, 16) and waymo.ground_classes == (13, 14)
    assert kitti.thin_classes == (1, 2, 5, 6, 7, 15, 17, 18)
