"""TOML files that people write by hand."""

import tomllib
from pathlib import Path
from typing import Any

from voxtide.core.errors import VoxtideError
from voxtide.readers.files import read_text

_MAX_MB = 1


def read_toml(path: Path, remedy: str) -> dict[str, Any]:
    """Return a file's table. `remedy` says how to write one."""
    text = read_text(path, _MAX_MB)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise VoxtideError(f"{path} is not TOML: {error}. {remedy}") from None
