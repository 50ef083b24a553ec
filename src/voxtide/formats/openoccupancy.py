"""OpenOccupancy: `scene_<token>/occupancy/<LiDAR token>.npy`, a table in the LiDAR's frame."""

from voxtide.core.benchmarks import OPENOCCUPANCY
from voxtide.core.occupancy import Occupancy
from voxtide.formats import sparse
from voxtide.formats.entry import UNNAMED, Entry
from voxtide.formats.ids import Ids

IDS = Ids(OPENOCCUPANCY, free=0, first=1)
AXES = "zyx"


def read(entry: Entry) -> Occupancy:
    """Read one frame."""
    table = IDS.needed(entry.arrays([UNNAMED]), UNNAMED, entry.path)
    return sparse.decode(table, IDS, AXES, entry)


def encode(occupancy: Occupancy, scene: str, name: str) -> dict[str, bytes]:
    """Return one frame's file by its path."""
    return {f"{scene}/occupancy/{name}.npy": sparse.encode(occupancy, IDS, AXES)}
