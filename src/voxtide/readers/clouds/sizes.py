"""Check what a scan's header claims before anything is allocated for it."""

from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.core.memory import require_memory

_MAX_BYTES, _MAX_POINTS = 1_000_000_000, 50_000_000
_COPIES = 3  # the file, its unpacked rows and the cloud
_ONE_TURN = "Give one file for each turn of the LiDAR."


def require_one_scan(path: Path, size_bytes: int) -> None:
    """Refuse a file, or its unpacked points, too large to be one scan."""
    if size_bytes > _MAX_BYTES:
        raise VoxtideError(
            f"{path} holds or claims {size_bytes:,} bytes of points, and the limit for a scan is "
            f"{_MAX_BYTES // 10**9} GB. {_ONE_TURN}"
        )
    require_memory(size_bytes * _COPIES, f"The scan {path}", _ONE_TURN)


def require_one_sweep(name: Path | str, points: int) -> None:
    """Refuse more points than one sweep may have."""
    if points > _MAX_POINTS:
        raise VoxtideError(
            f"{name} holds or claims {points:,} points, and the limit for a scan is "
            f"{_MAX_POINTS:,}. {_ONE_TURN}"
        )


def require_held(path: Path, claimed: int, held: int, what: str = "bytes of points") -> None:
    """Refuse a file that holds less than its header says."""
    if claimed > held:
        raise VoxtideError(
            f"{path} is truncated: its header promises {claimed:,} {what}, but there is room for "
            f"{max(held, 0):,}. Copy or export it again."
        )


def damaged(path: Path, cause: object) -> VoxtideError:
    """Return the error for a file that breaks its format."""
    kind = path.suffix[1:].upper()
    return VoxtideError(
        f"{path} is not a sound {kind} file: {str(cause)[:200].rstrip('.')}. "
        "Copy or export it again."
    )
