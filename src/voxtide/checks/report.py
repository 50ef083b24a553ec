"""What a log holds and what is wrong with it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from voxtide.checks.fault import Fault
from voxtide.checks.survey import Survey
from voxtide.core.log import Log


@dataclass(frozen=True)
class Lidar:
    """One LiDAR's sweeps, and the mean counts in each."""

    sweeps: int
    returns: int
    on_body: int
    """Returns from the ego itself, which mapping leaves out."""


@dataclass(frozen=True)
class Report:
    """The result of `check_log`. A log that cannot be opened has only a name and a fault."""

    name: str
    faults: tuple[Fault, ...]
    format: str = ""
    frames: int = 0
    duration_s: float = 0.0
    rate_hz: float = 0.0
    distance_m: float = 0.0
    pose_source: str = ""
    lidars: dict[str, Lidar] = field(default_factory=dict)
    cameras: dict[str, int] = field(default_factory=dict)
    """Pictures, by camera."""
    boxes: dict[str, int] = field(default_factory=dict)
    """Boxes, by category."""
    classes: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether the log can be mapped: it has warnings at most."""
        return all(fault.severity != "error" for fault in self.faults)

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return {"ok": self.ok, **asdict(self)}


def report_of(log: Log, survey: Survey, faults: Iterable[Fault]) -> Report:
    """Return the report on a log that has been read through."""
    steps_s = np.diff(list(survey.times_ns.values())) / 1e9
    period_s = float(np.median(steps_s)) if len(steps_s) else 0.0
    positions_m = np.array([pose[:3, 3] for pose in survey.poses.values()]).reshape(-1, 3)
    return Report(
        log.name,
        gravest_of_each_kind(faults),
        format=log.format,
        frames=len(log),
        duration_s=round(float(steps_s.sum()), 3),
        rate_hz=round(1 / period_s, 3) if period_s > 0 else 0.0,
        distance_m=round(float(np.linalg.norm(np.diff(positions_m, axis=0), axis=1).sum()), 2),
        pose_source=log.pose_source,
        lidars={
            name: Lidar(len(n), sum(n.values()) // len(n), survey.on_body[name] // len(n))
            for name, n in survey.returns.items()
        },
        cameras=dict(survey.pictures),
        boxes=dict(survey.boxes.most_common()),
        classes=log.class_names,
        notes=log.notes,
    )


def gravest_of_each_kind(faults: Iterable[Fault]) -> tuple[Fault, ...]:
    """Return one fault of each kind, errors first."""
    kept: dict[str, Fault] = {}
    for fault in sorted(faults, key=lambda fault: fault.severity != "error"):
        kept.setdefault(fault.kind, fault)
    return tuple(kept.values())
