"""Refuse an allocation that cannot fit, before it is tried."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from voxtide.core.errors import VoxtideError


@cache
def machine_bytes() -> int:
    """Return the memory of this machine, or of the container if that is less."""
    import psutil

    total = int(psutil.virtual_memory().total)
    with suppress(OSError, ValueError):  # no cgroup, or "max"
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def require_memory(size_bytes: float, what: str, remedy: str) -> None:
    """Raise unless `what`, which takes `size_bytes`, fits in half of the memory."""
    limit = machine_bytes() / 2
    if not size_bytes <= limit:
        raise VoxtideError(
            f"{what} would need {size_bytes / 1e9:,.1f} GB of memory, and the limit is "
            f"{limit / 1e9:,.1f} GB (half of this machine's). {remedy}"
        )
