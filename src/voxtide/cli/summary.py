"""The line that a command ends with."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from voxtide.jobs.label import LabelSummary
    from voxtide.jobs.map import MapSummary

_MEASURES = {
    "depth_error_m": "depth error {:.2f} m",
    "false_free_percent": "false-free {:.2f}%",
    "thickness_voxels": "thickness {:.2f} voxels",
    "trails_percent": "trails {:.2f}%",
    "image_agreement_percent": "agreement with images {:.1f}%",
}
_WORST_SHOWN = 5


def map_summary(summary: "MapSummary", elapsed_s: float) -> str:
    """Return what was mapped, what was left out, and the file to open."""
    counts = summary.counts
    saved = f"The poses used are in {summary.poses}. " if summary.poses else ""
    return (
        f"Mapped {summary.frame_count:,} frame{'s' * (summary.frame_count != 1)} "
        f"at {summary.grid.voxel_size_m:g} m in {elapsed_s:.1f} s: {counts.returns:,} returns "
        f"(dropped {counts.invalid:,} invalid and {counts.on_body:,} on the ego; "
        f"cut {counts.beyond_range:,} beyond range). {saved}Open {summary.page}"
    )


def label_summary(summary: "LabelSummary", elapsed_s: float) -> str:
    """Return what was labelled, how well, and the files to open."""
    measures = [
        wording.format(value)
        for name, wording in _MEASURES.items()
        if (value := summary.measures.get(name)) is not None
    ]
    lines = [
        f"Labelled {summary.frame_count:,} frame{'s' * (summary.frame_count != 1)} at "
        f"{summary.grid.voxel_size_m:g} m in {elapsed_s:.1f} s, into {summary.frames[0]}",
        f"Against held-out sweeps: {', '.join(measures) or 'too few sweeps to judge'}.",
    ]
    if worst := summary.worst_frames[:_WORST_SHOWN]:
        lines.append(f"Worst frames: {', '.join(map(str, worst))}.")
    return "\n".join([*lines, f"Open {summary.page} and {summary.report}"])
