"""The line that a command ends with."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from voxtide.jobs.map import MapSummary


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
