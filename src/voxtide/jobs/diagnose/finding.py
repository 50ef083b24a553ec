"""What the table shows, in words."""

from collections.abc import Sequence
from typing import Any

MARGIN = 0.5
"""Points of IoU. A smaller difference is taken for none."""
Row = dict[str, Any]


def finding(rows: Sequence[Row], has_memory: bool) -> str:
    """Return what the memory does and what to suspect, then how much pose error it bears."""
    if not has_memory:
        return "This model has no memory and takes no live map, so earlier frames cannot help it."
    plain = {row["motion"]: row["iou"] for row in rows if not row["memory"]}
    gains: dict[str, dict[float, float]] = {}
    for row in rows:
        if row["memory"] and None not in (row["iou"], plain[row["motion"]]):
            by_error = gains.setdefault(row["motion"], {})
            by_error[row["pose_error_m"]] = row["iou"] - plain[row["motion"]]
    if not gains:
        return "Nothing is occupied, in labels or predictions. Run `voxtide check` on the log."
    as_given = {motion: by_error[0.0] for motion, by_error in gains.items()}
    return " ".join(filter(None, (_memory(as_given), _poses(gains))))


def _memory(gains: dict[str, float]) -> str:
    figures = " and ".join(f"{gain:+.1f} when {motion}" for motion, gain in gains.items())
    helped = [motion for motion, gain in gains.items() if gain >= MARGIN]
    if len(helped) == len(gains):
        verdict = "It helps."
    elif helped == ["standing"]:
        verdict = "It helps only when standing: suspect the odometry, or the sensors' mounts."
    elif helped:
        verdict = "It helps only when moving, as a standing sensor sees little that is new."
    elif min(gains.values()) > -MARGIN:
        verdict = "It makes no difference: the model may not have learned to use it."
    elif "standing" in gains and gains["standing"] > -MARGIN:
        verdict = "It hurts only when moving: suspect the odometry, or the sensors' mounts."
    elif "standing" in gains:
        verdict = "It hurts even when standing: suspect the model's training, not the odometry."
    else:
        verdict = (
            "It hurts: suspect the odometry or the model. A standing stretch would tell which."
        )
    return f"Memory changes IoU by {figures}. {verdict}"


def _poses(gains: dict[str, dict[float, float]]) -> str:
    motion = "moving" if "moving" in gains else "standing"
    by_error = gains[motion]
    if by_error[0.0] < MARGIN:
        return ""
    lost_m = [error_m for error_m, gain in by_error.items() if gain < by_error[0.0] / 2]
    if not lost_m:
        return f"When {motion}, over half of the gain outlasts {max(by_error):g} m of pose error."
    return f"When {motion}, {min(lost_m):g} m of pose error takes over half of the gain."
