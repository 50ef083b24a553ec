"""The class ids of a sample, as the counting kernels take them."""

import numpy as np

from voxtide.core.arrays import U8
from voxtide.core.benchmarks import Benchmark
from voxtide.core.errors import VoxtideError
from voxtide.core.scoring import Sample


def flat_labels(sample: Sample, benchmark: Benchmark) -> tuple[U8, U8] | None:
    """Return the true and predicted class ids in C order, or None unless both sides have them."""
    truth, prediction = sample.truth, sample.prediction
    require_same_grid(sample)
    if truth.semantics is None or prediction.semantics is None or not benchmark.class_names:
        return None
    return np.ravel(truth.semantics), np.ravel(prediction.semantics)


def require_same_grid(sample: Sample) -> None:
    """Raise unless each voxel of the prediction lies where the truth's does."""
    if not (grid := sample.prediction.grid).matches(true_grid := sample.truth.grid):
        raise VoxtideError(
            f"The prediction{_of(sample.name)} lies on {grid}, but the truth on {true_grid}. "
            "Predict on the truth's grid, indexed (X, Y, Z)."
        )


def require_known(strays: tuple[int, int], benchmark: Benchmark, name: str = "") -> None:
    """Raise if the truth or the prediction has any `strays`: ids that are no class."""
    for side, count in zip(("truth", "prediction"), strays, strict=True):
        if count:
            raise VoxtideError(
                f"The {side}{_of(name)} has an id that is neither free nor one of the "
                f"{len(benchmark.class_names)} classes of {benchmark.title}. "
                "Convert it to that benchmark's ids."
            )


def _of(name: str) -> str:
    return f" of {name}" if name else ""
