"""The measures of every frame of a log, and the worst frames' voxels."""

import math
from collections.abc import Sequence
from typing import Any

from voxtide.labels.labelled import Labelled
from voxtide.labels.quality import MEASURES, FrameQuality, Mean
from voxtide.view.quality.faults import Faults
from voxtide.view.quality.page import page
from voxtide.view.quality.ranking import badness, reasons

RANKED, SHOWN = 10, 4
_IMAGES = "image_agreement_percent"


class QualityReport:
    """Takes frames in any order, from one thread. It keeps voxels for the worst few alone."""

    def __init__(self, name: str, credit: str, class_names: Sequence[str]) -> None:
        self._name, self._credit, self._class_names = name, credit, tuple(class_names)
        self._frames: dict[int, tuple[int, dict[str, Mean]]] = {}
        self._worst: list[tuple[tuple[float, int], Faults]] = []

    def add(self, index: int, labelled: Labelled, quality: FrameQuality) -> None:
        """Take in the frame that has this place in the log."""
        self._frames[index] = labelled.occupancy.timestamp_ns, quality.means
        if (score := badness(quality.means)) is not None:
            self._worst.append(((-score, index), Faults.of(labelled.occupancy, quality)))
            self._worst = sorted(self._worst, key=lambda each: each[0])[:SHOWN]

    def summary(self) -> dict[str, Any]:
        """Return the whole log's measures, each frame's, and the worst frames, ready for JSON."""
        every = [means for _, means in self._frames.values()]
        pooled = {
            name: Mean(math.fsum(m[name].total for m in every), sum(m[name].judged for m in every))
            for name in MEASURES
        }
        log = _values(pooled)
        frames: list[dict[str, Any]] = [
            {"index": index, "timestamp_ns": time_ns, "badness": badness(means), **_values(means)}
            for index, (time_ns, means) in sorted(self._frames.items())
        ]
        scored = [frame for frame in frames if frame["badness"] is not None]
        worst = sorted(scored, key=lambda frame: -frame["badness"])[:RANKED]
        return {
            "name": self._name,
            "credit": self._credit,
            "measures": log,
            "worst_frames": [frame | {"reasons": reasons(frame, log)} for frame in worst],
            "frames": frames,
        }

    def html(self) -> str:
        """Return the report as one page, in ASCII, that fetches nothing."""
        return page(self.summary(), [faults for _, faults in self._worst], self._class_names)


def _values(means: dict[str, Mean]) -> dict[str, float | None]:
    """Most logs have no image masks, and for them that measure does not exist."""
    return {name: mean.value for name, mean in means.items() if mean.judged or name != _IMAGES}
