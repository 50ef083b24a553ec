import numpy as np
import pytest

from voxtide.core.poses import invert, make_pose, transform
from voxtide.readers import open_log


@pytest.mark.parametrize(("mount_deg", "hill_deg"), [(15, 0), (-30, 2), (0, 12), (0, 0)])
def test_the_ego_stands_on_the_road_however_the_lidar_leans(
    write_folder, street, mount_deg, hill_deg
):
    mount, hill = (make_pose(pitch_rad=np.radians(deg)) for deg in (mount_deg, hill_deg))
    scan = np.column_stack([transform(invert(mount), street[:, :3]), street[:, 3]])
    egos = [hill @ make_pose((0.1 * i, 0, 0.001 * i)) for i in range(3)]
    log = open_log(write_folder([scan] * 3, [ego @ mount for ego in egos]))
    assert any("leans" in note for note in log.notes) == bool(mount_deg)
    for frame, ego in zip(log, egos, strict=True):
        np.testing.assert_allclose(frame.world_from_ego, ego, atol=0.005)
        np.testing.assert_allclose(frame.sweeps[0].world_from_sensor, ego @ mount, atol=1e-6)
