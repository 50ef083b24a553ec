import numpy as np
import pytest


@pytest.fixture
def write_folder(tmp_path):
    """Write scans and world_from_sensor poses as a plain folder log, and return its path."""

    def write(scans, poses, name="log", subfolder=""):
        folder = tmp_path / name
        (folder / subfolder).mkdir(parents=True)
        for index, scan in enumerate(scans):
            np.asarray(scan, "<f4").tofile(folder / subfolder / f"{index}.bin")
        np.savetxt(folder / "poses.txt", [pose[:3].ravel() for pose in poses])
        return folder

    return write


@pytest.fixture
def street():
    """Return (N, 4) rows of a road 1.7 m below the sensor and a wall beside it."""
    rng = np.random.default_rng(0)
    road = rng.uniform((-20, -20, -1.72, 0), (20, 20, -1.68, 1), (4000, 4))
    wall = rng.uniform((-20, 8, -1.7, 0), (20, 8.02, 3, 1), (2000, 4))
    return np.concatenate([road, wall]).astype(np.float32)


@pytest.fixture
def drive(data):
    return data("kitti-raw/2011_09_26/2011_09_26_drive_0005_sync")
