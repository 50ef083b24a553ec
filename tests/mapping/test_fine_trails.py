import voxtide as vt


def test_traffic_between_sparse_rings_leaves_no_crumbs_that_stop_the_ego_at_20_cm(data):
    log, mapper = vt.open_log(data("nuscenes")), vt.Mapper(0.2, 45.0, threads=1)
    grid = vt.GridSpec((-8, -12, -1), 0.2, (240, 120, 32))
    for index in range(17):
        mapper.update(frame := log[index])
        if index in (10, 14, 16):
            occupancy = mapper.occupancy(grid, frame.world_from_ego)
            assert vt.speed_limit(occupancy, [[0, 0], [1, 0]]).speed_mps > 3
