"""Scan files, one module for each format. Each checks a header's claims before it allocates."""

from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.readers.clouds.bin_scan import read_bin, split_rows
from voxtide.readers.clouds.cloud import Cloud, cloud_from_fields

__all__ = ["SUFFIXES", "Cloud", "cloud_from_fields", "read_cloud"]

SUFFIXES = (".bin",)


def read_cloud(path: Path, usual_width: int = 4) -> Cloud:
    """Return a scan file's rows. `usual_width` is for a .bin too short to show its own."""
    if path.suffix.lower() == ".bin":
        return Cloud(*split_rows(read_bin(path, usual_width)))
    raise VoxtideError(f"{path} is not a scan. Give a file that ends in {', '.join(SUFFIXES)}.")
