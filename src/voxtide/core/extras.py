"""Imports of packages that the core install leaves out."""

from collections.abc import Iterator
from contextlib import contextmanager

from voxtide.core.errors import VoxtideError


@contextmanager
def needs_extra(extra: str, what: str) -> Iterator[None]:
    """Around imports: turn a missing package into a message with its install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise VoxtideError(
            f"{what} needs the package {error.name}. In voxtide's folder, run: "
            f'pip install ".[{extra}]"'
        ) from None
