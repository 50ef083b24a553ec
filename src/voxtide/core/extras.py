"""Imports of packages that the core install leaves out."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from voxtide.core.errors import VoxtideError


@contextmanager
def needs_extra(extra: str, what: str) -> Iterator[None]:
    """Around imports: turn a missing package into a message with its install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise VoxtideError(
            f"{what} needs the package {error.name}, from voxtide's {extra} extra. "
            f"Run: {_install_command(extra)}"
        ) from None


def _install_command(extra: str) -> str:
    """Name this Python and the extra's own packages, which is right wherever voxtide came from."""
    from importlib.metadata import requires

    from packaging.requirements import Requirement

    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    # uv's environments have no pip.
    words = [f"{python} -m pip install" if find_spec("pip") else f"uv pip install -p {python}"]
    for wanted in map(Requirement, requires("voxtide") or ()):
        marker, wanted.marker = wanted.marker, None
        if marker and marker.evaluate({"extra": extra}) and not marker.evaluate({"extra": ""}):
            words.append(f'"{wanted}"')
    return " ".join(words)
