import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("VOXTIDE_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data():
    """Look up a path in the folder of real sensor data, or skip the test if it is not there."""

    def find(relative):
        if not (DATA / relative).exists():
            pytest.skip(f"needs the real data {relative}; set VOXTIDE_DATA to its folder")
        return DATA / relative

    return find


# PyTorch's threads spin while they wait, which makes tiny tests crawl on a busy machine.
os.environ.setdefault("OMP_NUM_THREADS", "1")
