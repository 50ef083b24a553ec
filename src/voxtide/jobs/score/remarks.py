"""What a reader must know about a result: its rule, its caveats, and why a score is missing."""

from collections.abc import Iterator, Mapping

from voxtide.core.benchmarks import Benchmark
from voxtide.formats.registry import OWN
from voxtide.jobs.score.counting import Tallies
from voxtide.jobs.score.plan import Plan
from voxtide.jobs.score.poses import NUSCENES

_ABSENT = {"skip": "is skipped", "zero": "counts as 0", "nan": "leaves mIoU undefined"}
_NO_CLASSES = "the prediction or the truth has no classes"
_NO_POSES = "there are no poses"
_NOTHING = "the truth has nothing of this kind to count"


def rule(benchmark: Benchmark) -> str:
    """Return how the benchmark counts, in a sentence."""
    pooled = "IoU is pooled over all frames"
    if not (classes := len(benchmark.class_names)):
        return f"{pooled}."
    return (
        f"{pooled}, and mIoU is the mean over {classes} classes without free; a class absent from "
        f"both sides {_ABSENT[benchmark.absent_class]}."
    )


def notes(plan: Plan, total: Tallies, scores: Mapping[str, float | None]) -> Iterator[str]:
    """Yield each way in which these numbers may differ from a leaderboard's."""
    benchmark = plan.truth.benchmark
    if total.voxels.mask != benchmark.mask:
        yield f"The mask is {total.voxels.mask}, where {benchmark.title}'s own is {benchmark.mask}."
    if origins := _origins(plan):
        yield origins
    if benchmark.name != OWN and not benchmark.has_ray_iou:
        yield f"RayIoU is not an official score of {benchmark.title}."
    if any(meta.command == "simulate" for meta in plan.truth.metas.values()):
        yield (
            "A simulated truth is whole, so IoU counts surfaces that were hidden from the sensors. "
            "RayIoU counts only what a sensor could reach."
        )
    if scores["mave"] is not None:
        yield "mAVE counts the rays that are true positives at 2 m, as OpenOcc defines it."
    if (frames := sum(map(len, plan.scenes.values()))) < len(plan.truth):
        yield f"{len(plan.truth) - frames:,} frames of the truth are in scenes that are not scored."


def why_missing(name: str, plan: Plan, total: Tallies) -> str:
    """Return the reason that a score is None."""
    benchmark, rays = plan.truth.benchmark, total.rays.counts
    if name in ("safety.ece", "safety.brier"):
        return "the prediction has no probabilities"
    if name in ("safety.flicker", "safety.corridor_recall"):
        return _why_no_motion(name, plan)
    if name.startswith("safety.") or name in ("iou", "precision", "recall", "ray_iou_geometry"):
        return _NOTHING
    if rays["classless_frames"].any():
        return _NO_CLASSES
    if name in ("mave", "occ_score"):
        if rays["flowless_frames"].any():
            return "the prediction or the truth has no flow"
        return "no ray found an object of a class that moves"
    if name == "miou" and benchmark.absent_class == "nan":
        return f"a class is absent from both sides, which leaves {benchmark.title}'s mean undefined"
    return _NOTHING


def _why_no_motion(name: str, plan: Plan) -> str:
    if not (places := plan.poses.places):
        takes_poses = plan.truth.benchmark.name in (*NUSCENES, "semantickitti")
        return f"{_NO_POSES}; give them with --poses" if takes_poses else _NO_POSES
    if name == "safety.flicker":
        is_single = all(len(frames) == 1 for frames in plan.scenes.values())
        return "no scene has two frames" if is_single else _NOTHING
    if all(place.speed_mps() is None for place in places.values()):
        return "the ego's speed needs two frames with timestamps"
    return "no obstacle was in the corridor"


def _origins(plan: Plan) -> str:
    first = next(iter(plan.scenes.values()))[0]
    place, is_recorded = plan.poses.places.get(first), plan.known_mount_m(first) is not None
    is_known = is_recorded or plan.truth.benchmark.frame == "lidar"
    if place is None:
        mount = "the LiDAR's mount" if is_known else "the nominal LiDAR mount"
        return (
            f"There are no poses, so RayIoU uses {mount} as its one origin. Published figures use "
            "up to eight along the drive, and are not comparable."
        )
    if is_known or place.track.mounts_m is not None:
        return ""
    return "RayIoU's origins follow the poses with the nominal LiDAR mount, as they give no other."
