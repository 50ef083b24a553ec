"""What each measure is called, how it weighs against the others, and why a frame is bad."""

from collections.abc import Mapping
from dataclasses import dataclass

from voxtide.labels.quality import MAX_DEPTH_ERROR_M, Mean
from voxtide.view.report.words import BLANK

_FEW = 20  # a mean over fewer things than this is mostly chance, so it weighs less
_WORSE, _BAD = 0.15, 2.0  # in points of badness: over the log's, and by itself
Values = Mapping[str, float | None]


@dataclass(frozen=True)
class Measure:
    title: str
    unit: str
    meaning: str
    perfect: float
    point: float
    """How far from `perfect` makes one point of badness."""
    complaint: str
    """Takes the frame's value and the log's."""

    def write(self, value: float | None) -> str:
        """Return a value with its unit."""
        space = "" if self.unit == "%" else " "
        return BLANK if value is None else f"{value:.2f}{space}{self.unit}"

    def points(self, value: float) -> float:
        """Return how bad a value is."""
        return abs(value - self.perfect) / self.point


BY_NAME = {
    "depth_error_m": Measure(
        "Depth error",
        "m",
        "From a return to where its beam first meets the labels. Each beam counts for at most "
        f"{MAX_DEPTH_ERROR_M:g} m.",
        0,
        0.5,
        "Beams meet the labels {} from their returns, against {} over the log: "
        "the poses disagree, often in height, or something stands in the way that is not there.",
    ),
    "false_free_percent": Measure(
        "False-free",
        "%",
        "Voxels with a return that the other sweeps make free.",
        0,
        0.5,
        "{} of the voxels with a return are free by the other sweeps, against {} over the log: "
        "a mover was not followed, or the pose is off.",
    ),
    "thickness_voxels": Measure(
        "Surface thickness",
        "voxels",
        "How deep the occupied voxels lie across the obstacles that the sweep strikes.",
        1,
        2,
        "Surfaces are {} thick, against {} over the log: "
        "the poses blur them, or there is much foliage.",
    ),
    "trails_percent": Measure(
        "Trails",
        "%",
        "Obstacle voxels that beams pass right through, with no return in or beside them.",
        0,
        5,
        "Beams pass right through {} of the obstacle voxels that they reach, against {} over the "
        "log: a mover left a trail, or a surface is doubled.",
    ),
    "image_agreement_percent": Measure(
        "Agreement with images",
        "%",
        "Pixels whose first occupied voxel has the class of the image's mask.",
        100,
        25,
        "{} of the pixels see a voxel of their own class, against {} over the log: "
        "the masks, a camera's calibration or the classes are off.",
    ),
}


def badness(means: Mapping[str, Mean]) -> float | None:
    """Return the mean of the measures' points, or None if there was nothing to judge.

    It needs no other frame, so the worst can be kept as the frames go by.
    """
    points = [
        BY_NAME[name].points(mean.value) * min(mean.judged / _FEW, 1)
        for name, mean in means.items()
        if mean.value is not None
    ]
    return sum(points) / len(points) if points else None


def reasons(frame: Values, log: Values) -> list[str]:
    """Say where a frame is bad, or clearly worse than the whole log, gravest first."""
    found = []
    for name, measure in BY_NAME.items():
        if (own := frame.get(name)) is not None and (usual := log.get(name)) is not None:
            points = measure.points(own)
            if points >= min(_BAD, measure.points(usual) + _WORSE):
                found.append((points, measure.complaint.format(*map(measure.write, (own, usual)))))
    return [said for _, said in sorted(found, reverse=True)] or ["No measure stands out."]
