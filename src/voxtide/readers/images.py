"""Camera pictures."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from voxtide.core.arrays import U8, Array
from voxtide.core.errors import VoxtideError
from voxtide.readers.files import read_array, reading

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")
_MAX_PIXELS = 80_000_000


def read_image(path: Path) -> U8:
    """Return a picture as (H, W, 3) RGB."""
    return _decode(path, "RGB")


def read_channel(path: Path) -> Array:
    """Return the (H, W) values of a grey or palette PNG, or of a .npy file."""
    values = read_array(path) if path.suffix.lower() == ".npy" else _decode(path, None)
    if values.ndim != 2 or not values.size:
        raise VoxtideError(
            f"{path} has shape {values.shape}. Give one value for each pixel, not colours."
        )
    return values


@contextmanager
def opened_image(path: Path) -> Iterator["Image"]:
    """Open a picture without decoding it, and name the file in any error."""
    with reading(path):
        try:
            with open_picture(path) as image:
                yield image
        except VoxtideError:
            raise
        except (ValueError, SyntaxError) as error:
            raise VoxtideError(f"{path} cannot be read: {error}. Save the picture again.") from None


def open_picture(source: Path | IO[bytes]) -> "Image":
    """Return a PNG or JPEG that is not yet decoded. One that is too large is a ValueError."""
    from PIL import Image  # most jobs never look at a picture

    with suppress(Image.DecompressionBombError):
        image = Image.open(source, formats=["PNG", "JPEG"])
        if image.width * image.height <= _MAX_PIXELS:
            return image
        image.close()
    raise ValueError(f"it has over {_MAX_PIXELS:,} pixels, the limit")


def _decode(path: Path, mode: str | None) -> Array:
    with opened_image(path) as image:
        return np.array(image.convert(mode) if mode else image)
