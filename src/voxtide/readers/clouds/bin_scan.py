"""Scans of bare float32 rows, whose width the file does not state."""

import math
from pathlib import Path

import numpy as np

from voxtide.core.arrays import F32, I64
from voxtide.core.errors import VoxtideError
from voxtide.readers.clouds.sizes import require_one_scan, require_one_sweep
from voxtide.readers.files import reading

_WIDTHS = range(3, 9)
_PERIOD = math.lcm(*_WIDTHS)
_SAMPLE_PERIODS = 4
_BINS = 32
_USUAL_NATS, _WHOLE_NATS = 4.0, 8.0  # the prior odds for the usual width, and against a cut file
_LOG_FACTORIAL = np.append(0, np.log(np.arange(1, _PERIOD * _SAMPLE_PERIODS + _BINS)).cumsum())


def read_bin(path: Path, usual_width: int = 4) -> F32:
    """Return the (N, width) rows of a scan: x, y, z, and then intensity and others, if any.

    `usual_width` decides only where the scan has too few points to show its own.
    """
    with reading(path):
        size = path.stat().st_size
        require_one_scan(path, size)
        values = np.fromfile(path, "<f4", size // 4)
    width = _tell_width(values, usual_width)
    if size % (4 * width):
        raise VoxtideError(
            f"{path} is truncated: its {size:,} bytes are not a whole number of points of "
            f"{width} float32 values. Copy or export it again."
        )
    require_one_sweep(path, len(values) // width)
    rows = values.reshape(-1, width)
    if _holds_float64(rows):
        raise VoxtideError(f"{path} does not hold float32 points. Save the scans as float32.")
    return rows


def split_rows(rows: F32) -> tuple[F32, F32 | None]:
    """Return the contiguous (N, 3) points of a scan's rows, and their intensity."""
    points = np.empty((len(rows), 3), np.float32)
    for axis in range(3):  # several times faster than copying rows of three
        points[:, axis] = rows[:, axis]
    return points, rows[:, 3] if rows.shape[1] > 3 else None


def _tell_width(values: F32, usual_width: int) -> int:
    """Return the width under which each column is most like itself and unlike the others.

    At the true width, x, z and intensity each have their own spread of signs and magnitudes; at
    another, every column is a blend. The size is only a hint, as a cut file can divide any way.
    """
    bins = _sign_and_magnitude(_sample(values))
    blended = _evidence_nats(bins, 1)
    gain = {width: _evidence_nats(bins, width) - blended for width in _WIDTHS}
    best = max(
        _WIDTHS,
        key=lambda w: (
            gain[w] + _USUAL_NATS * (w == usual_width) - _WHOLE_NATS * (len(values) % w > 0)
        ),
    )
    # Beams that fire in turn make two points look a little like one of twice the width.
    if best in (6, 8) and gain[best // 2] > 0.72 * gain[best] > 0:
        return best // 2
    return best


def _sample(values: F32) -> F32:
    """Return a few runs from across the file that keep their columns at every width."""
    periods = len(values) // _PERIOD
    if periods < _SAMPLE_PERIODS:
        return values
    runs = (2 * np.arange(_SAMPLE_PERIODS) + 1) * periods // (2 * _SAMPLE_PERIODS)
    sample = values[: periods * _PERIOD].reshape(periods, _PERIOD)[runs]
    return sample.ravel()


def _sign_and_magnitude(values: F32) -> I64:
    bits = values.view(np.uint32).astype(np.int64)
    octave = np.clip((bits >> 23 & 255) - 120, 0, _BINS // 2 - 1)  # from 1/128 to 256
    return np.asarray(octave * 2 + (bits >> 31))


def _evidence_nats(bins: I64, width: int) -> float:
    """Return the log probability of `bins` if each column has its own unknown histogram."""
    keys = np.arange(len(bins)) % width * _BINS + bins
    counts = np.bincount(keys, minlength=width * _BINS).reshape(width, _BINS)
    orderings = _LOG_FACTORIAL[counts.sum(axis=1) + _BINS - 1] - _LOG_FACTORIAL[_BINS - 1]
    return float(_LOG_FACTORIAL[counts].sum() - orderings.sum())


def _holds_float64(rows: F32) -> bool:
    """Return whether x is noise and y is tame, as the two halves of a float64 are."""
    wild = np.abs(rows[:: 1 + len(rows) // 500, :2]) > 1e8
    return bool(len(wild) > 50 and wild[:, 0].mean() > 0.1 and not wild[:, 1].any())
