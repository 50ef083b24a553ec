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
