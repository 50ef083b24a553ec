"""A folder name for each log."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from voxtide.jobs.many.find import identity
from voxtide.readers.source import Source

_MAX_BYTES = 120
# Windows's devices, and what would make the folder look like a single result.
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|frames|meta\.json", re.IGNORECASE)


def key_of(source: Source) -> str:
    """Return a digest of which log this is."""
    path, scene = identity(source)
    return hashlib.sha256(ascii((str(path), scene)).encode()).hexdigest()[:32]


def name_logs(sources: Sequence[Source], earlier: Mapping[str, str]) -> dict[str, str]:
    """Return the `earlier` names by key, and one for each new log.

    A log keeps its own name unless another has or wants it, in any letter case.
    """
    new = {key: _plain(source) for source in sources if (key := key_of(source)) not in earlier}
    wanted = Counter(name.casefold() for name in (*earlier.values(), *new.values()))
    return dict(earlier) | {
        key: name if wanted[name.casefold()] == 1 else f"{name}-{key[:10]}"
        for key, name in new.items()
    }


def _plain(source: Source) -> str:
    path = Path(source.address)
    path = path.resolve() if path.name == ".." else path
    return plain_name(source.scene or (path.name if path.is_dir() else path.stem))


def plain_name(name: str) -> str:
    """Return a log's name as a folder can have it."""
    name = re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFC", name))
    name = name.encode()[:_MAX_BYTES].decode(errors="ignore").strip(".-") or "log"
    return f"_{name}" if _RESERVED.fullmatch(name) else name
