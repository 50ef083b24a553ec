"""Scan files, one module for each format. Each checks a header's claims before it allocates."""

from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.readers.clouds.bin_scan import read_bin, split_rows
from voxtide.readers.clouds.cloud import Cloud, cloud_from_fields
from voxtide.readers.clouds.las import read_las
from voxtide.readers.clouds.npy import read_npy, read_npz
from voxtide.readers.clouds.pcd import read_pcd
from voxtide.readers.clouds.ply import read_ply
from voxtide.readers.clouds.sizes import require_one_scan
from voxtide.readers.files import reading

__all__ = ["SUFFIXES", "Cloud", "cloud_from_fields", "read_cloud"]

_READERS = {
    ".pcd": read_pcd,
    ".ply": read_ply,
    ".las": read_las,
    ".laz": read_las,
    ".npy": read_npy,
    ".npz": read_npz,
}
SUFFIXES = (".bin", *_READERS)


def read_cloud(path: Path, usual_width: int = 4) -> Cloud:
    """Return a scan file's rows. `usual_width` is for a .bin too short to show its own."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise VoxtideError(f"{path} is not a scan. Give a file that ends in {', '.join(SUFFIXES)}.")
    if suffix == ".bin":
        return Cloud(*split_rows(read_bin(path, usual_width)))
    with reading(path):
        require_one_scan(path, path.stat().st_size)
        return cloud_from_fields(_READERS[suffix](path), str(path))
