"""sensor_msgs/Image and CompressedImage as RGB."""

from io import BytesIO
from typing import Any

import numpy as np

from voxtide.core.arrays import U8, Array
from voxtide.core.errors import VoxtideError
from voxtide.readers.images import open_picture

_CHANNELS = {  # how many, and which of them are red, green and blue
    **dict.fromkeys(["mono8", "mono16", "8uc1"], (1, [0, 0, 0])),
    **dict.fromkeys(["rgb8", "rgb16"], (3, [0, 1, 2])),
    **dict.fromkeys(["bgr8", "bgr16", "8uc3"], (3, [2, 1, 0])),
    **dict.fromkeys(["rgba8", "rgba16"], (4, [0, 1, 2])),
    **dict.fromkeys(["bgra8", "bgra16", "8uc4"], (4, [2, 1, 0])),
}
_BAYER = {f"bayer_{p}{bits}": p for p in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)}
_YUV = {"yuv422": "uyvy", "uyvy": "uyvy", "yuv422_yuy2": "yuyv", "yuyv": "yuyv"}
_RGB_FROM_YUV = np.array([[1.164, 0, 1.596], [1.164, -0.392, -0.813], [1.164, 2.017, 0]])  # BT.601


def picture_size(message: Any) -> tuple[int, int] | None:
    """Return a picture's width and height, or None for depth, video and unknown encodings."""
    if hasattr(message, "encoding"):
        is_known = message.encoding.lower() in _CHANNELS | _BAYER | _YUV
        return (
            (message.width, message.height)
            if is_known and message.width and message.height
            else None
        )
    try:
        return open_picture(BytesIO(message.data)).size
    except (OSError, ValueError):
        return None


def decode_picture(message: Any, name: str) -> U8:
    """Return a picture as (H, W, 3) RGB."""
    try:
        if hasattr(message, "encoding"):
            return _raw(message)
        return np.array(open_picture(BytesIO(message.data)).convert("RGB"))
    except (OSError, ValueError, TypeError, KeyError, SyntaxError):
        raise VoxtideError(
            f"{name} is not a whole picture. Copy the bag again, or filter that message out."
        ) from None


def _raw(message: Any) -> U8:
    encoding = message.encoding.lower()
    if encoding in _BAYER:
        return _demosaiced(_pixels(message, 1)[..., 0], _BAYER[encoding])
    if encoding in _YUV:
        pairs, order = _pixels(message, 2).reshape(message.height, -1, 4), _YUV[encoding]
        y = pairs[..., order.index("y") :: 2].reshape(message.height, -1)
        u, v = (pairs[..., order.index(letter)].repeat(2, axis=1) for letter in "uv")
        rgb = (np.stack([y, u, v], axis=-1) - (16, 128, 128)) @ _RGB_FROM_YUV.T
        return np.asarray(rgb.round().clip(0, 255), np.uint8)
    count, channels = _CHANNELS[encoding]
    return np.ascontiguousarray(_pixels(message, count)[..., channels])


def _pixels(message: Any, count: int) -> U8:
    """Return (H, W, count) values: of 16 bits, the upper 8."""
    size = 2 if message.encoding.endswith("16") else 1
    first = 0 if message.is_bigendian else size - 1
    strides = max(message.step, message.width * count * size), count * size, size
    return np.ndarray(
        (message.height, message.width, count), np.uint8, message.data, first, strides
    )


def _demosaiced(mosaic: Array, pattern: str) -> U8:
    """Give every pixel the colour of its 2 x 2 tile."""
    height, width = mosaic.shape
    even = np.pad(mosaic, ((0, height % 2), (0, width % 2)), mode="reflect")
    corners = [divmod(pattern.index(colour), 2) for colour in "rgb"]
    tiles = np.stack([even[row::2, column::2] for row, column in corners], axis=-1)
    return np.ascontiguousarray(tiles.repeat(2, axis=0).repeat(2, axis=1)[:height, :width])
