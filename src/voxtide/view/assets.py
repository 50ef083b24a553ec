"""The files in `web/`, from which offline pages are put together."""

import base64
import hashlib
from pathlib import Path


def read_asset(name: str) -> str:
    """Return the text of one of the files."""
    return (Path(__file__).parent / "web" / name).read_text(encoding="ascii")


def policy_hash(text: str) -> str:
    """Return the name by which a Content-Security-Policy allows this script or style."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
