"""A scan file, whose width the format states, so that it need not be told from the values."""

from pathlib import Path

import numpy as np

from voxtide.core.errors import VoxtideError
from voxtide.readers.clouds import Cloud, read_cloud
from voxtide.readers.clouds.bin_scan import split_rows
from voxtide.readers.clouds.sizes import require_one_scan, require_one_sweep
from voxtide.readers.files import reading

_WIDTH = 5  # x, y, z, intensity, ring


def read_scan(path: Path, width: int | None) -> Cloud:
    """Return a .bin of `width` float32 values a point, five by default, or one of T4's .pcd."""
    if path.suffix.lower() != ".bin":
        return read_cloud(path)
    width = width or _WIDTH
    with reading(path):
        size = path.stat().st_size
        require_one_scan(path, size)
        require_one_sweep(path, size // (4 * width))
        if spare := size % (4 * width):
            raise VoxtideError(
                f"{path} is truncated: its {size:,} bytes are not a whole number of points of "
                f"{width} float32 values. Download it again or, if it was published so, as one "
                f"of Lyft's was, cut it to {size - spare} bytes."
            )
        return Cloud(*split_rows(np.fromfile(path, "<f4").reshape(-1, width)))
