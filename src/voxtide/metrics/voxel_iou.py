"""IoU and mIoU, from one confusion matrix pooled over all frames."""

from functools import lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from voxtide.core.arrays import I64, Array
from voxtide.core.benchmarks import OCC3D_WAYMO, Benchmark
from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy, State
from voxtide.core.scoring import Sample
from voxtide.kernels.confusion import confusion, packed
from voxtide.metrics.labels import flat_labels, require_known
from voxtide.metrics.tally import Tally, mean_of_measured, percent

Mask = Literal["camera", "lidar", "observed", "none"]
MASKS: tuple[Mask, ...] = ("camera", "lidar", "observed", "none")
_OCCUPIED = int(State.OCCUPIED)  # NumPy widens a whole array to compare it with an enum


class VoxelIoU(Tally):
    """A benchmark's IoU and mIoU, inside its own mask unless `mask` names another.

    `counts["confusion"]` has a row for each true class and a column for each predicted one, and
    free last. Whatever is not occupied counts as free, so unobserved is never a hit.
    """

    def __init__(self, benchmark: Benchmark, mask: Mask | None = None) -> None:
        if mask is not None and mask not in MASKS:
            raise VoxtideError(f"There is no mask {mask!r}. Choose from {', '.join(MASKS)}.")
        side = len(benchmark.class_names) + 1
        shapes = {"confusion": (side, side), "geometry": (2, 2), "classless_frames": (1,)}
        super().__init__(benchmark, {k: np.zeros(shape, np.int64) for k, shape in shapes.items()})
        self.mask: Mask = mask or benchmark.mask

    def add(self, sample: Sample) -> None:
        """Count one frame."""
        labels = flat_labels(sample, self.benchmark)
        states = sample.truth.state, sample.prediction.state
        ids = len(self.benchmark.class_names) if labels else len(State)
        true_solid, predicted_solid = (packed(state == _OCCUPIED) for state in states)
        truth, prediction = labels or map(np.ravel, states)
        scored = self._scored(sample.truth, sample.name)
        matrix = confusion(scored, true_solid, predicted_solid, truth, prediction, ids)
        require_known((matrix[-1].sum(), matrix[:, -1].sum()), self.benchmark, sample.name)
        self._count(matrix[:-1, :-1], classed=labels is not None)

    def add_labels(
        self, prediction: ArrayLike, truth: ArrayLike, free_id: int, mask: ArrayLike | None = None
    ) -> None:
        """Count dense integer labels of any one shape, where `mask` is not zero.

        The ids other than `free_id` are the benchmark's classes in order, so with a free id of 0
        they start at 1. Voxels with any other true id, such as 255, are left out.
        """
        prediction, truth = np.asarray(prediction), np.asarray(truth)
        mask = None if mask is None else np.asarray(mask)
        _require_labels(prediction, truth, mask)
        classes, free_id = len(self.benchmark.class_names), int(free_id)
        ids = classes + (0 <= free_id < classes)
        prediction, truth = prediction.ravel(), truth.ravel()
        scored = _everywhere(truth.size) if mask is None else packed(mask.astype(bool, copy=False))
        solids = packed(truth != free_id), packed(prediction != free_id)
        matrix = confusion(scored, *solids, truth, prediction, ids)[:-1]
        require_known((0, matrix[:, -1].sum()), self.benchmark)
        if ids > classes:
            matrix = np.delete(np.delete(matrix, free_id, 0), free_id, 1)
        self._count(matrix[:, :-1], classed=True)

    def result(self) -> dict[str, Any]:
        """Return "iou", "miou", "precision", "recall" and "per_class" in percent, and "mask"."""
        (hits, missed), (invented, _) = self.counts["geometry"]
        matrix = self.counts["confusion"] * (not self.counts["classless_frames"].any())
        unions = matrix.sum(0) + matrix.sum(1) - matrix.diagonal()
        names = self.benchmark.class_names
        per_class = {name: percent(matrix[i, i], unions[i]) for i, name in enumerate(names)}
        in_mean = names if matrix.any() else ()
        means = {"miou": self._mean([per_class[name] for name in in_mean])}
        if self.benchmark.name == OCC3D_WAYMO.name:
            others = [per_class[name] for name in in_mean if name != "motorcycle"]
            means["miou_without_motorcycle"] = self._mean(others)
        return {
            "mask": self.mask,
            "iou": percent(hits, hits + missed + invented),
            **means,
            "precision": percent(hits, hits + invented),
            "recall": percent(hits, hits + missed),
            "per_class": per_class,
        }

    def _rule(self) -> object:
        return self.benchmark, self.mask

    def _mean(self, ious: list[float | None]) -> float | None:
        if self.benchmark.absent_class == "zero":
            ious = [iou or 0.0 for iou in ious]
        if self.benchmark.absent_class == "nan" and None in ious:
            return None
        return mean_of_measured(ious)

    def _scored(self, truth: Occupancy, name: str) -> I64:
        if self.mask == "none":
            scored = _everywhere(truth.state.size)
        elif self.mask == "observed":
            scored = packed(truth.state != int(State.UNOBSERVED))
            if truth.interior is not None:  # no sensor can observe the inside of a solid
                scored &= ~packed(truth.interior)
        elif (layer := getattr(truth, f"mask_{self.mask}")) is not None:
            scored = packed(layer)
        else:
            raise VoxtideError(
                f"The truth of {name or 'this frame'} has no {self.mask} mask. "
                "Use labels that have one, or score with another mask."
            )
        return scored if truth.ignored is None else scored & ~packed(truth.ignored)

    def _count(self, matrix: I64, classed: bool) -> None:
        halves = [0, len(matrix) - 1]
        self.counts["geometry"] += np.add.reduceat(np.add.reduceat(matrix, halves), halves, 1)
        if classed:
            self.counts["confusion"] += matrix
        else:
            self.counts["classless_frames"] += 1


@lru_cache(maxsize=4)
def _everywhere(voxels: int) -> I64:
    return packed(np.ones(voxels, bool))


def _require_labels(prediction: Array, truth: Array, mask: Array | None) -> None:
    for name, array in (("prediction", prediction), ("mask", mask)):
        if array is not None and array.shape != truth.shape:
            raise VoxtideError(
                f"The {name} has shape {array.shape} but the truth has {truth.shape}. "
                "Give both one shape, with the axes in the same order."
            )
    for name, array in (("prediction", prediction), ("truth", truth)):
        if array.dtype.kind not in "iu":
            raise VoxtideError(
                f"The {name} is {array.dtype}. Give integer class ids, such as the logits' argmax."
            )
