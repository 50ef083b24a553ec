"""Camera pictures."""

from pathlib import Path

import numpy as np

from voxtide.core.arrays import U8
from voxtide.readers.files import reading

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")


def read_image(path: Path) -> U8:
    """Return a picture as (H, W, 3) RGB."""
    from PIL import Image  # most jobs never look at a picture

    with reading(path), Image.open(path, formats=["PNG", "JPEG"]) as image:
        return np.array(image.convert("RGB"))
