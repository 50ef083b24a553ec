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
_SECOND_NS = 10**9
_IMAGES = "image_agreement_percent"


class QualityReport:
    """Takes frames in any order, from one thread. It keeps voxels for the few that it shows.

    Those are the worst frame of each of the worst seconds, since neighbours look alike.
    """

    def __init__(self, name: str, credit: str, class_names: Sequence[str]) -> None:
        self._name, self._credit, self._class_names = name, credit, tuple(class_names)
        self._frames: dict[int, tuple[int, dict[str, Mean]]] = {}
        self._shown: dict[int, tuple[float, int, Faults]] = {}  # by second: -badness and index

    def add(self, index: int, labelled: Labelled, quality: FrameQuality) -> None:
        """Take in the frame that has this place in the log."""
        self._frames[index] = labelled.occupancy.timestamp_ns, quality.means
        score, second = badness(quality.means), labelled.occupancy.timestamp_ns // _SECOND_NS
        if score is None or (second in self._shown and self._shown[second][:2] < (-score, index)):
            return
        self._shown[second] = -score, index, Faults.of(labelled.occupancy, quality)
        self._shown = dict(sorted(self._shown.items(), key=lambda item: item[1][:2])[:SHOWN])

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
        shown = {index: faults for _, index, faults in self._shown.values()}
        return page(self.summary(), shown, self._class_names)


def _values(means: dict[str, Mean]) -> dict[str, float | None]:
    """Most logs have no image masks, and for them that measure does not exist."""
    return {name: mean.value for name, mean in means.items() if mean.judged or name != _IMAGES}
