"""What a format's module answers when it is shown a path."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from voxtide.core.log import Log
from voxtide.readers.pictures import PicturesOnly


@dataclass(frozen=True)
class Source:
    """A log that was found but not yet opened."""

    address: str
    """Its path."""
    open: Callable[[], Log]
    doubtful: bool = False
    """It may be only stray files, so any other log that is found comes first."""
    scene: str = ""
    """Its name, where one path holds several logs."""
    open_for_pictures: Callable[[], Log] | None = None
    """Opens it even if scans that it names are gone, where `open` would not."""

    def pictures(self) -> Log:
        """Open it for its pictures and poses alone."""
        return PicturesOnly((self.open_for_pictures or self.open)())

    @property
    def name(self) -> str:
        """What `--scene` matches."""
        return self.scene or Path(self.address).name

    @property
    def choice(self) -> str:
        """Its address, with its scene if it has one."""
        return " ".join(self._arguments)

    @property
    def typed(self) -> str:
        """What to type in a shell to open it."""
        return shlex.join(self._arguments)

    @property
    def _arguments(self) -> list[str]:
        return [self.address, "--scene", self.scene] if self.scene else [self.address]
