"""Write frames into a benchmark's tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy
from voxtide.formats.registry import Format
from voxtide.formats.remap import to_benchmark
from voxtide.store.files import write_whole


@dataclass(frozen=True)
class TreeWriter:
    """Writes each file whole, and replaces none unasked. Processes may share a folder."""

    folder: Path
    format: Format
    overwrite: bool = False

    def write(
        self, occupancy: Occupancy, class_names: Sequence[str], scene: str, name: str
    ) -> list[Path]:
        """Write one frame whose ids index `class_names`, and return its files."""
        require_plain(scene, name)
        occupancy = to_benchmark(occupancy, class_names, self.format.benchmark)
        files = {
            self.folder / relative: content
            for relative, content in self.format.encode(occupancy, scene, name).items()
        }
        for path, content in files.items():
            if not self.overwrite and path.exists() and path.read_bytes() != content:
                raise VoxtideError(
                    f"{path} is in the way. Choose another --out folder, or pass --overwrite."
                )
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, content)
        return list(files)


def require_plain(*names: str) -> None:
    """Raise for a name that would be hidden, or lead out of its folder."""
    for name in names:
        if name[:1] in ("", ".") or set(name) & set("/\\\0"):
            raise VoxtideError(f"{name!r} cannot name a scene or a frame. Use a plain name.")
