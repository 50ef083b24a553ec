import pytest

import voxtide as vt


@pytest.fixture(scope="session")
def kitti(data):
    return data("kitti-raw/2011_09_26/2011_09_26_drive_0001_sync")


@pytest.fixture(scope="session")
def kitti_output(kitti, tmp_path_factory):
    out = tmp_path_factory.mktemp("kitti")
    vt.map_log(kitti, out)
    return out
