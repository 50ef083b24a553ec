"""The bytes of one sensor's files in one frame, by their kind."""

import io

import numpy as np
from PIL import Image

from voxtide.core.arrays import U8
from voxtide.core.frame import Camera, Sweep


def sweep_contents(sweep: Sweep) -> dict[str, bytes]:
    """Return the scan as rows of x, y, z and intensity, and its labels, without the ego's body."""
    rows = np.empty((len(sweep.points), 4), "<f4")
    rows[:, :3], rows[:, 3] = sweep.points, 0 if sweep.intensity is None else sweep.intensity
    kept = slice(None) if sweep.on_body is None else ~sweep.on_body
    contents = {"scans": rows[kept].tobytes()}
    if sweep.classes is not None:
        contents["labels"] = sweep.classes[kept].astype("<u4").tobytes()  # as in SemanticKITTI
    return contents


def camera_contents(camera: Camera) -> dict[str, bytes]:
    """Return the picture, and its mask and depth where it has them, all without loss."""
    contents = {"images": _png(camera.image())}
    if camera.mask:
        contents["masks"] = _png(camera.mask())
    if camera.depth:
        buffer = io.BytesIO()
        np.save(buffer, camera.depth())
        contents["depth"] = buffer.getvalue()
    return contents


def _png(pixels: U8) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "png", compress_level=1)  # several times faster than 6
    return buffer.getvalue()
