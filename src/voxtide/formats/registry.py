"""Every foreign format by name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from voxtide.core.benchmarks import Benchmark
from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy
from voxtide.formats import (
    occ3d,
    openocc,
    openoccupancy,
    prediction,
    semantickitti,
    surroundocc,
    waymo,
)
from voxtide.formats.entry import Entry
from voxtide.formats.ids import Ids

OWN = "voxtide"
PREDICTION = "-prediction"


@dataclass(frozen=True)
class Format:
    """One kind of file."""

    ids: Ids
    read: Callable[[Entry], Occupancy]
    encode: Callable[[Occupancy, str, str], dict[str, bytes]]
    """Takes a frame on the benchmark's grid, its scene and its name. Gives files by their paths."""
    keeps_unobserved: bool = False

    @property
    def benchmark(self) -> Benchmark:
        return self.ids.benchmark


FORMATS = {
    "occ3d": Format(occ3d.IDS, occ3d.read, occ3d.encode, keeps_unobserved=True),
    "occ3d-prediction": Format(
        occ3d.IDS, partial(prediction.read, occ3d.IDS), occ3d.encode_prediction
    ),
    "occ3d-waymo": Format(waymo.IDS, waymo.read, waymo.encode, keeps_unobserved=True),
    "openocc": Format(openocc.IDS, openocc.read, openocc.encode),
    "surroundocc": Format(surroundocc.IDS, surroundocc.read, surroundocc.encode),
    "openoccupancy": Format(openoccupancy.IDS, openoccupancy.read, openoccupancy.encode),
    "semantickitti": Format(
        semantickitti.IDS, semantickitti.read, semantickitti.encode, keeps_unobserved=True
    ),
    "semantickitti-prediction": Format(
        semantickitti.IDS, semantickitti.read_prediction, semantickitti.encode_prediction
    ),
}


def check_name(name: str) -> None:
    """Raise unless `name` is that of a format."""
    if name != OWN and name not in FORMATS:
        raise VoxtideError(
            f"There is no format {name}. Choose one of: {', '.join(FORMATS)}, {OWN}."
        )
