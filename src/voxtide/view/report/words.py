"""How scores are named and written, the same in the terminal and on the page."""

from collections.abc import Mapping, Sequence
from typing import Any

from voxtide.metrics.safety import MEASURES

Result = Mapping[str, Any]
"""What `score` returns, or a part of it."""

BLANK = "-"
OFFICIAL = ("iou", "miou", "ray_iou", "ray_iou_1m", "ray_iou_2m", "ray_iou_4m", "mave", "occ_score")
WITHOUT_CLASSES = ("precision", "recall", "ray_iou_geometry")

_LABELS = {
    "iou": "IoU",
    "miou": "mIoU",
    "ray_iou": "RayIoU",
    "ray_iou_1m": "RayIoU 1 m",
    "ray_iou_2m": "RayIoU 2 m",
    "ray_iou_4m": "RayIoU 4 m",
    "ray_iou_geometry": "RayIoU without classes",
    "ave": "AVE (m/s)",
    "mave": "mAVE (m/s)",
    "occ_score": "OccScore",
    "ece": "Calibration error",
    "brier": "Brier score",
    "movers_error_mps": "Error on movers",
    "movers_speed_mps": "Their true speed",
    "static_error_mps": "Error on static voxels",
    "advected": "Along the flow",
    "likeliest": "Likeliest mode",
    "best_of_k": "Best of K modes",
} | {name: measure.title for name, measure in MEASURES.items()}
_MASKS = {
    "camera": "camera: only voxels that the cameras see",
    "lidar": "lidar: only voxels that the LiDAR reached",
    "observed": "observed: only voxels that the truth observed",
    "none": "none: every voxel that the truth does not ignore",
}


def label(name: str) -> str:
    """Return the words for a score's key."""
    name = name.removeprefix("safety.")
    return _LABELS.get(name, name.replace("_", " ").capitalize())


def number(value: float | None, name: str = "", sign: str = "") -> str:
    """Return a score as leaderboards print it: percent to two places, and m/s to three."""
    return (
        BLANK if value is None else f"{value:{sign}z.{3 if name.endswith(('ave', '_mps')) else 2}f}"
    )


def span(interval: Sequence[float] | None, name: str = "", sign: str = "") -> str:
    """Return an interval as its two ends."""
    return " to ".join(number(end, name, sign) for end in interval) if interval else BLANK


def score(result: Result, name: str) -> float | None:
    """Return the score that has this top-level key, or `safety.NAME`."""
    part = result
    if name.startswith("safety."):
        part = result["safety"]["overall"] | (result["safety"]["calibration"] or {})
    value: float | None = part.get(name.removeprefix("safety."))
    return value


def heading(result: Result) -> str:
    """Return the benchmark and how much of it was scored."""
    counts = (f"{result[k]:,} {k[:-1] if result[k] == 1 else k}" for k in ("frames", "scenes"))
    return f"{result['benchmark']['title']}: {' in '.join(counts)}"


def facts(result: Result) -> dict[str, str]:
    """Return what was scored against what, and by which rule."""
    rows = {
        "Prediction": result["prediction"],
        "Other": result["comparison"] and result["comparison"]["prediction"],
        "Truth": result["truth"],
        "Split": result["split"],
        "Poses": result["poses"],
        "Mask": _MASKS[result["benchmark"]["mask"]],
        "Rule": result["benchmark"]["rule"],
    }
    return {name: str(value) for name, value in rows.items() if value}


def remarks(result: Result) -> dict[str, list[str]]:
    """Return the notes, and what was not measured, with each reason given once."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in result["not_measured"].items():
        by_reason.setdefault(reason, []).append(label(name))
    missing = [f"{', '.join(names)}: {reason}" for reason, names in by_reason.items()]
    lists = {"Not measured": missing, "Notes": result["notes"]}
    return {title: lines for title, lines in lists.items() if lines}
