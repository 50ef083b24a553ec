"""A frame's pictures as pinholes of one size, and their depths to train on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from PIL import Image

from voxtide.core.arrays import F64, U8, Array
from voxtide.core.frame import Camera, Frame
from voxtide.core.grid import GridSpec
from voxtide.core.poses import invert, transform
from voxtide.readers.images import opened_image, read_image

STRIDE = 8
"""Pixels along each side of a block that has one depth."""
_SKY_SHARE = 0.3  # of a cropped picture's height
_WIDEST = np.tan(np.radians(60))  # off the axis: past it a pinhole is mostly edge
_PATCHES = 48  # across a picture, each undistorted as one quadrilateral
_NEAREST_M, _FARTHEST_M = 0.3, 1000.0
_SAME_SURFACE = 1.25  # a return deeper than this times its block's nearest is hidden
_SMOOTH = Image.Resampling.BILINEAR

Size = tuple[int, int]
"""Height and width."""


def camera_inputs(
    frame: Frame, grid: GridSpec, image_size: Size, names: Sequence[str] | None = None
) -> dict[str, Array]:
    """Return `images` (N, H, W, 3) and `image_from_cell` (N, 3, 4), for a grid in the ego frame.

    Cameras come in the order of `names`, or else sorted by name. One that the frame lacks is all
    zero, and so is the single camera of a frame without pictures.
    """
    cameras = _ordered(frame, names)
    images = np.zeros((len(cameras), *image_size, 3), np.uint8)
    image_from_cell = np.zeros((len(cameras), 3, 4), np.float32)
    world_from_cell = frame.world_from_ego @ grid.grid_from_cell
    for index, camera in enumerate(cameras):
        if camera is not None:
            with _opened(camera) as picture:
                pinhole = _pinhole(camera, frame, (picture.height, picture.width), image_size)
                images[index] = _resampled(picture, camera, pinhole, image_size)
            camera_from_cell = invert(camera.world_from_camera) @ world_from_cell
            image_from_cell[index] = pinhole.intrinsics @ camera_from_cell[:3]
    return {"images": images, "image_from_cell": image_from_cell}


def depth_targets(frame: Frame, image_size: Size, names: Sequence[str] | None = None) -> Array:
    """Return the float16 (N, H / 8, W / 8) metres along each camera's axis, NaN where unknown.

    They come from a camera's depth image if it has one, or else from the frame's LiDAR returns.
    """
    cameras = _ordered(frame, names)
    shape = image_size[0] // STRIDE, image_size[1] // STRIDE
    depth_m = np.full((len(cameras), *shape), np.nan)
    returns = None
    for index, camera in enumerate(cameras):
        if camera is None:
            continue
        if camera.depth is not None:
            dense_m = camera.depth()
            pinhole = _pinhole(camera, frame, (len(dense_m), dense_m.shape[1]), image_size)
            depth_m[index] = _from_image(dense_m, camera, pinhole, shape)
        else:
            returns = _returns(frame) if returns is None else returns
            with _opened(camera) as picture:
                pinhole = _pinhole(camera, frame, (picture.height, picture.width), image_size)
            depth_m[index] = _from_returns(returns, pinhole, shape)
    usable = (depth_m > _NEAREST_M) & (depth_m < _FARTHEST_M)
    return np.where(usable, depth_m, np.nan).astype(np.float16)


def _ordered(frame: Frame, names: Sequence[str] | None) -> list[Camera | None]:
    by_name = {camera.name: camera for camera in frame.cameras}
    return [by_name.get(name) for name in (sorted(by_name) if names is None else names)] or [None]


@contextmanager
def _opened(camera: Camera) -> Iterator[Image.Image]:
    """Leave a file undecoded: its size may be all that is needed, and a JPEG can decode small."""
    if not (isinstance(camera.image, partial) and camera.image.func is read_image):
        yield Image.fromarray(camera.image())
        return
    with opened_image(*camera.image.args) as picture:
        yield picture


def _is_bent(camera: Camera) -> bool:
    return camera.fisheye or (camera.distortion is not None and bool(np.any(camera.distortion)))


def _pinhole(camera: Camera, frame: Frame, source: Size, size: Size) -> Camera:
    """Return the camera whose picture fills `size`, and is cropped mostly of its sky."""
    intrinsics = _straightened(camera, source) if _is_bent(camera) else camera.intrinsics
    scale = max(size[0] / source[0], size[1] / source[1])
    shift = (scale - 1) / 2  # pixel centres are whole
    intrinsics = np.array([[scale, 0, shift], [0, scale, shift], [0, 0, 1]]) @ intrinsics
    _, up_y, up_z = camera.world_from_camera[:3, :3].T @ frame.world_from_ego[:3, 2]
    spare_rows, spare_columns = np.maximum(np.multiply(source, scale) - size, 0)
    top = spare_rows / 2
    if abs(up_y) > 0.5:  # the horizon runs across the picture
        horizon = intrinsics[1, 2] - intrinsics[1, 1] * up_z / up_y
        top = round(horizon - size[0] * (_SKY_SHARE if up_y < 0 else 1 - _SKY_SHARE))
    intrinsics[:2, 2] -= spare_columns / 2, np.clip(top, 0, spare_rows)
    return replace(camera, intrinsics=intrinsics, distortion=None, fisheye=False)


def _straightened(camera: Camera, source: Size) -> F64:
    """Return the intrinsics of a pinhole of the same size that sees as far to each side."""
    (fx, _, _), (_, fy, row), _ = camera.intrinsics
    edges = camera.rays([[0, row], [source[1] - 1, row]])
    left, right = np.fmin(abs(edges[:, 0]) / np.maximum(edges[:, 2], 1e-6), _WIDEST)
    focal = (source[1] - 1) / (left + right)
    return np.array([[focal, 0, focal * left], [0, focal * fy / fx, row], [0, 0, 1]])


def _in_source(columns: Array, rows: Array, camera: Camera, pinhole: Camera) -> F64:
    """Return the (rows, columns, 2) pixels of the camera that these of the pinhole show."""
    pixels = np.stack([*np.meshgrid(columns, rows), np.ones((len(rows), len(columns)))], -1)
    rays = pixels.reshape(-1, 3) @ np.linalg.inv(pinhole.intrinsics).T
    if _is_bent(camera):
        found = replace(camera, world_from_camera=np.eye(4)).project(rays)
    else:
        found = rays @ camera.intrinsics[:2].T
    return found.reshape(len(rows), len(columns), 2)


def _resampled(picture: Image.Image, camera: Camera, pinhole: Camera, size: Size) -> U8:
    (height, width), full_width = size, picture.width
    scale = min(pinhole.intrinsics[0, 0] / camera.intrinsics[0, 0], 1)
    small = max(round(picture.width * scale), 1), max(round(picture.height * scale), 1)
    whole = 0, 0, *picture.size
    _, extent = picture.draft("RGB", small) or (None, whole)
    picture = picture if picture.mode == "RGB" else picture.convert("RGB")
    if not _is_bent(camera):
        corners = _in_source(
            np.array([0, width]) - 0.5, np.array([0, height]) - 0.5, camera, pinhole
        )
        corners = np.clip((corners + 0.5) * extent[2] / full_width, 0, picture.size).round(6)
        box = (*corners[0, 0].tolist(), *corners[1, 1].tolist())
        return np.asarray(picture.resize((width, height), _SMOOTH, box))
    step = max(width // _PATCHES, 1)
    xs, ys = (np.append(np.arange(0, pixels, step), pixels) for pixels in (width, height))
    knots = (_in_source(xs - 0.5, ys - 0.5, camera, pinhole) + 0.5) * np.divide(small, whole[2:])
    quads = np.concatenate([knots[:-1, :-1], knots[1:, :-1], knots[1:, 1:], knots[:-1, 1:]], -1)
    boxes = [
        (left, top, min(left + step, width), min(top + step, height))
        for top, left in product(range(0, height, step), range(0, width, step))
    ]
    quads = np.where(np.isnan(quads).any(-1, keepdims=True), -1, quads)  # unseen is black
    mesh = list(zip(boxes, quads.reshape(-1, 8).tolist(), strict=True))
    picture = picture.resize(small, _SMOOTH, extent)
    return np.asarray(picture.transform((width, height), Image.Transform.MESH, mesh, _SMOOTH))


def _from_image(dense_m: Array, camera: Camera, pinhole: Camera, shape: Size) -> F64:
    """Return the depth at each block's centre, between the four pixels there if on one surface."""
    rows, columns = ((np.arange(blocks) + 0.5) * STRIDE - 0.5 for blocks in shape)
    pixels = _in_source(columns, rows, camera, pinhole)
    last = np.subtract(dense_m.shape[::-1], 1)
    inside = np.asarray(((pixels >= 0) & (pixels <= last)).all(-1))
    pixels = np.where(inside[..., None], pixels, 0)
    sides = np.floor(pixels).astype(int), np.ceil(pixels).astype(int)
    four_m = np.array([dense_m[y[..., 1], x[..., 0]] for y, x in product(sides, sides)])
    nearest_m = np.fmin.reduce(np.where(four_m > 0, four_m, np.nan))
    is_smooth = (four_m.min(0) > 0) & (four_m.max(0) < _SAME_SURFACE * nearest_m)
    return np.where(inside, np.where(is_smooth, four_m.mean(0), nearest_m), np.nan)


def _returns(frame: Frame) -> F64:
    """Return the (N, 3) world points that are valid and not on the ego."""
    clouds = [np.empty((0, 3))]
    for sweep in frame.sweeps:
        keep = np.isfinite(sweep.points).all(1) & sweep.points.any(1)
        keep = keep if sweep.on_body is None else keep & ~sweep.on_body
        clouds.append(transform(sweep.world_from_sensor, sweep.points[keep]))
    return np.concatenate(clouds)


def _from_returns(points_world: F64, pinhole: Camera, shape: Size) -> F64:
    """Return the depth of each block's most central return, of those that are not hidden."""
    points = transform(invert(pinhole.world_from_camera), points_world)
    points = points[points[:, 2] > _NEAREST_M]
    places = (points @ pinhole.intrinsics[:2].T / points[:, 2:] + 0.5) / STRIDE
    inside = ((places >= 0) & (places < shape[::-1])).all(1)
    places, depths_m = places[inside], points[inside, 2]
    blocks = places.astype(int) @ [1, shape[1]]
    result_m = np.full(shape[0] * shape[1], np.nan)
    is_hidden, is_low = np.zeros(len(blocks), np.bool_), places[:, 1] % 1 > 0.5
    for half in ~is_low, is_low:  # the road below a return is nearer, but does not hide it
        np.fmin.at(result_m, blocks[half], depths_m[half])
        is_hidden[half] = depths_m[half] > _SAME_SURFACE * result_m[blocks[half]]
    order = np.argsort(np.square(places % 1 - 0.5).sum(1) + is_hidden, kind="stable")
    filled, first = np.unique(blocks[order], return_index=True)
    result_m[filled] = depths_m[order[first]]
    return result_m.reshape(shape)
