"""The image and YAML that ROS's map_server loads."""

import zlib
from os import PathLike
from pathlib import Path

import numpy as np

from voxtide.core.errors import VoxtideError
from voxtide.exports.columns import Band
from voxtide.exports.files import MARK
from voxtide.exports.flatten import Flat, as_raster
from voxtide.exports.raster import FREE, OCCUPIED, UNKNOWN, Raster
from voxtide.store.files import write_whole

SUFFIXES = (".yaml", ".yml", ".pgm")
_GREYS = {UNKNOWN: 205, FREE: 254, OCCUPIED: 0}
_MAX_YAML_BYTES = 1 << 14


def write_ros_map(
    source: Flat,
    path: str | PathLike[str],
    *,
    band: Band | None = None,
    overwrite: bool = False,
) -> tuple[Path, Path]:
    """Write the YAML and the image, either of which `path` names, and return both paths.

    The one that is not named is replaced only if it is as voxtide left it, or with `overwrite`.
    """
    yaml_path, image_path = map_paths(Path(path))
    raster = as_raster(source, band)
    trinary = bool(np.isin(raster.values, list(_GREYS)).all())
    image, text = _pgm(raster, trinary), _yaml(raster, image_path.name, trinary).encode()
    if not overwrite:
        _check_sibling(Path(path), yaml_path, image_path, image)
    write_whole(image_path, image)
    write_whole(
        yaml_path, f"# {MARK}. {_sum('text', text)} {_sum('image', image)}\n".encode() + text
    )
    return yaml_path, image_path


def map_paths(path: Path) -> tuple[Path, Path]:
    """Return the paths of the YAML and the image, from that of either."""
    if path.suffix.lower() not in SUFFIXES:
        raise VoxtideError(f"Cannot write a ROS map to {path}. Name a .yaml or a .pgm.")
    if path.suffix.lower() == ".pgm":
        return path.with_suffix(".yaml"), path
    return path, path.with_suffix(".pgm")


def _check_sibling(named: Path, yaml_path: Path, image_path: Path, image: bytes) -> None:
    """People retouch maps by hand, so a file is ours only while its checksum holds."""
    sibling = image_path if named == yaml_path else yaml_path
    if not sibling.exists() or sibling.read_bytes() == image:  # as a stopped run leaves it
        return
    comment = text = b""
    if yaml_path.is_file() and yaml_path.stat().st_size < _MAX_YAML_BYTES:
        comment, _, text = yaml_path.read_bytes().partition(b"\n")
    found = _sum("text", text) if sibling == yaml_path else _sum("image", sibling.read_bytes())
    if found.encode() not in comment:
        raise VoxtideError(
            f"{named} goes with {sibling}, which exists and is not as voxtide wrote it. "
            "Choose another name, or replace it with --overwrite."
        )


def _sum(name: str, content: bytes) -> str:
    return f"{name}-crc32={zlib.crc32(content):08x}"


def _pgm(raster: Raster, trinary: bool) -> bytes:
    greys = np.arange(256, dtype=np.uint8)  # the raw mode reads 255, which is -1, as unknown
    if trinary:
        greys[list(_GREYS)] = list(_GREYS.values())
    rows = greys[raster.values.T[::-1]]  # the top row is the largest y
    return b"P5\n%d %d\n255\n" % raster.values.shape + rows.tobytes()


def _yaml(raster: Raster, image_name: str, trinary: bool) -> str:
    origin = ", ".join(map(_number, (*raster.corner_m[:2], raster.yaw_rad)))
    return (
        f"image: {_quoted(image_name)}\n"
        f"mode: {'trinary' if trinary else 'raw'}\n"
        f"resolution: {_number(raster.cell_size_m)}\n"
        f"origin: [{origin}]\n"
        "negate: 0\n"
        "occupied_thresh: 0.65\n"
        "free_thresh: 0.196\n"  # any higher, and the grey of unknown cells loads as free
    )


def _number(value: float) -> str:
    """YAML 1.1 takes 1e-05 for text, so there is no exponent."""
    return np.format_float_positional(value, precision=9, trim="0")


def _quoted(text: str) -> str:
    plain = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in text)
    return f'"{"".join(plain)}"'
