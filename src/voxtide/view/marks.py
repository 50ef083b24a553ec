"""What is drawn over a view: words, the ego and a scale."""

import math
import unicodedata
from collections.abc import Callable
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from voxtide.core.arrays import F64
from voxtide.view import palette

EGO_OUTLINE = np.array([(0.6, 0.0), (-0.4, 0.36), (-0.18, 0.0), (-0.4, -0.36)])
"""An arrowhead that points forward, as (x, y) for a length of 1."""

_SMOOTHING = 4
_PLAIN = str.maketrans(
    dict(zip("øØłŁđĐ\u0131\u00d7\u2013\u2014", "oOlLdDix--", strict=True))
    | {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE"}
)


@cache
def _font(size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size_px)


def write(
    image: Image.Image,
    xy: tuple[float, float],
    text: str,
    size_px: int,
    colour: tuple[int, int, int] = palette.TEXT,
    *,
    anchor: str = "lm",
    room_px: float = math.inf,
) -> float:
    """Write one line, shortened to `room_px`, and return its width.

    Accented letters are written without their accents, which the built-in font lacks.
    """
    letters = unicodedata.normalize("NFKD", " ".join(text[:400].split()).translate(_PLAIN))
    text, font = "".join(c for c in letters if not unicodedata.combining(c)), _font(size_px)
    while len(text) > 1 and font.getlength(text) > room_px:
        text = text[:-2] + "…"
    ImageDraw.Draw(image).text(xy, text, colour, font, anchor)
    return float(font.getlength(text))


def tag(image: Image.Image, text: str) -> None:
    """Name a view in its top left corner."""
    box = (12, 12, 36 + _font(17).getlength(text), 44)
    ImageDraw.Draw(image, "RGBA").rounded_rectangle(box, 8, (*palette.BACKGROUND, 215))
    write(image, (24, 28), text, 17)


def mark_ego(image: Image.Image, pixels_from_xy: Callable[[F64], F64], length_m: float) -> None:
    """Draw the ego at the origin, if that is in sight."""
    corners = pixels_from_xy(EGO_OUTLINE * length_m)
    if not ((corners > -50) & (corners < np.add(image.size, 50))).all():
        return
    start = np.floor(corners.min(axis=0)).astype(int) - 3
    width, height = (np.ceil(corners.max(axis=0)).astype(int) + 3 - start) * _SMOOTHING
    stamp = Image.new("RGBA", (width, height))
    outline = ((corners - start) * _SMOOTHING).ravel().tolist()
    draw = ImageDraw.Draw(stamp)
    draw.line(outline + outline[:4], palette.BACKGROUND, 3 * _SMOOTHING, "curve")
    draw.polygon(outline, palette.EGO)
    stamp = stamp.reduce(_SMOOTHING)
    image.paste(stamp, (int(start[0]), int(start[1])), stamp)


def mark_scale(image: Image.Image, px_per_m: float) -> None:
    """Draw a bar of a round length in the bottom left corner."""
    most_m = image.width / 5 / px_per_m
    unit_m = 10.0 ** math.floor(math.log10(most_m))
    length_m = max(n * unit_m for n in (1, 2, 5) if n == 1 or n * unit_m <= most_m)
    label, end, y = f"{length_m:g} m", 24 + length_m * px_per_m, image.height - 28
    draw = ImageDraw.Draw(image, "RGBA")
    box = (12, y - 16, end + 22 + _font(16).getlength(label), y + 16)
    draw.rounded_rectangle(box, 8, (*palette.BACKGROUND, 215))
    draw.line([(24, y - 5), (24, y + 3), (end, y + 3), (end, y - 5)], palette.TEXT, 2)
    write(image, (end + 10, y), label, 16)
