from dataclasses import replace

import numpy as np
import pytest

import voxtide as vt
from voxtide.core.poses import make_pose

WALL_X_M, LIDAR_HEIGHT_M, STEP_M = 10.1, 1.7, 0.4


class Yard(vt.Log):
    """An ego that creeps over flat ground towards a wall. The world's z = 0 is the road."""

    format = "test"

    def __init__(self, frames=3, name="yard", ego_height_m=0.9, lidar_yaw_rad=0.0, edit=None):
        self.name, self.ground_z_m, self._frames = name, -ego_height_m, frames
        self._yaw_rad, self._edit = lidar_yaw_rad, edit or (lambda index, frame: {})

    def __len__(self):
        return self._frames

    def _read(self, index):
        ground = np.mgrid[3:10:0.1, -3:3:0.1, 0.05:0.06].reshape(3, -1).T
        wall = np.mgrid[WALL_X_M : WALL_X_M + 0.5, -3:3:0.1, 0.1:3:0.1].reshape(3, -1).T
        lidar = make_pose((index * STEP_M, 0, LIDAR_HEIGHT_M), yaw_rad=self._yaw_rad)
        points = (np.concatenate([ground, wall]) - lidar[:3, 3]) @ lidar[:3, :3]
        sweep = vt.Sweep(points.astype(np.float32), lidar, index * 10**8)
        ego = make_pose((index * STEP_M, 0, -self.ground_z_m))
        frame = vt.Frame(sweep.timestamp_ns, ego, (sweep,))
        return replace(frame, **self._edit(index, frame))

    def save(self, folder):
        """Write the plain folder log."""
        folder.mkdir(parents=True)
        sweeps = [frame.sweeps[0] for frame in self]
        for index, sweep in enumerate(sweeps):
            np.save(folder / f"{index}.npy", sweep.points)
        np.savetxt(folder / "poses.txt", [s.world_from_sensor[:3].ravel() for s in sweeps])
        return folder


@pytest.fixture(scope="session")
def yard():
    return Yard


@pytest.fixture(scope="session")
def contents():
    """Return every visible file under a folder."""
    return lambda folder: {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and "/." not in f"/{path.relative_to(folder)}"
    }
