"""The line that a command ends with."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from voxtide.jobs.fit import FitSummary
    from voxtide.jobs.label import LabelSummary
    from voxtide.jobs.map import MapSummary
    from voxtide.jobs.predict import PredictSummary

_MEASURES = {
    "depth_error_m": "depth error {:.2f} m",
    "false_free_percent": "false-free {:.2f}%",
    "thickness_voxels": "thickness {:.2f} voxels",
    "trails_percent": "trails {:.2f}%",
    "image_agreement_percent": "agreement with images {:.1f}%",
}
_WORST_SHOWN = 5
_START_S = time.perf_counter()


def counted(number: int, noun: str) -> str:
    """Return "1 frame" or "1,200 frames"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def elapsed() -> str:
    """Return the time since the command began."""
    return f"{time.perf_counter() - _START_S:.1f} s"


def _made(summary: "MapSummary | LabelSummary | FitSummary | PredictSummary") -> str:
    frames = counted(summary.frame_count, "frame")
    return f"{frames} at {summary.grid.voxel_size_m:g} m in {elapsed()}"


def map_summary(summary: "MapSummary") -> str:
    """Return what was mapped, what was left out, and the file to open."""
    counts = summary.counts
    saved = f"The poses used are in {summary.poses}. " if summary.poses else ""
    return (
        f"Mapped {_made(summary)}: {counts.returns:,} returns "
        f"(dropped {counts.invalid:,} invalid and {counts.on_body:,} on the ego; "
        f"cut {counts.beyond_range:,} beyond range). {saved}Open {summary.page}"
    )


def label_summary(summary: "LabelSummary") -> str:
    """Return what was labelled, how well, and the files to open."""
    measures = [
        wording.format(value)
        for name, wording in _MEASURES.items()
        if (value := summary.measures.get(name)) is not None
    ]
    lines = [
        f"Labelled {_made(summary)}, into {summary.frames[0]}",
        f"Against held-out sweeps: {', '.join(measures) or 'too few sweeps to judge'}.",
    ]
    if worst := summary.worst_frames[:_WORST_SHOWN]:
        lines.append(f"Worst frames: {', '.join(map(str, worst))}.")
    return "\n".join([*lines, f"Open {summary.page} and {summary.report}"])


def fit_summary(summary: "FitSummary") -> str:
    """Return what was fitted, and the file to open."""
    return (
        f"Fitted {_made(summary)}: {summary.occupied:,} voxels occupied and {summary.free:,} free "
        f"in the mean frame. Open {summary.page}"
    )


def predict_summary(summary: "PredictSummary", out: Path) -> str:
    """Return what was predicted, and where it is."""
    where = f"Open {summary.page}" if summary.page else f"The files are in {out}"
    return f"Predicted {_made(summary)}. {where}"
