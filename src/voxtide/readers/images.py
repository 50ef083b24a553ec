"""Camera pictures."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from voxtide.core.arrays import U8, Array
from voxtide.core.errors import VoxtideError
from voxtide.readers.files import read_array, reading

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")


def read_image(path: Path) -> U8:
    """Return a picture as (H, W, 3) RGB."""
    return _decode(path, "RGB")


def read_channel(path: Path) -> Array:
    """Return the (H, W) values of a grey or palette PNG, or of a .npy file."""
    values = read_array(path) if path.suffix.lower() == ".npy" else _decode(path, None)
    if values.ndim != 2:
        raise VoxtideError(
            f"{path} has shape {values.shape}. Give one value for each pixel, not colours."
        )
    return values


@contextmanager
def opened_image(path: Path) -> Iterator["Image"]:
    """Open a picture without decoding it, and name the file in any error."""
    from PIL import Image  # most jobs never look at a picture

    try:
        with reading(path), Image.open(path, formats=["PNG", "JPEG"]) as image:
            yield image
    except (Image.DecompressionBombError, SyntaxError) as error:
        raise VoxtideError(f"{path} cannot be read: {error}. Save the picture again.") from None


def _decode(path: Path, mode: str | None) -> Array:
    with opened_image(path) as image:
        return np.array(image.convert(mode) if mode else image)
