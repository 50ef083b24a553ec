import numpy as np
import pytest


@pytest.fixture
def ids():
    """Occ3D's ids for a road, a car, a tree and a stray object, with no symmetry."""
    ids = np.full((200, 200, 16), 17, np.uint8)
    ids[:, 80:130, 2] = 11
    ids[120:131, 95:100, 3:7] = 4
    ids[30:34, 150:153, 2:15] = 16
    ids[7, 9, 3] = 0
    return ids


@pytest.fixture
def save(tmp_path):
    def save(relative, *unnamed, **named):
        path = tmp_path / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        (np.save if path.suffix == ".npy" else np.savez_compressed)(path, *unnamed, **named)
        return path

    return save
