"""The choices of a labelling run, checked before any log is opened."""

from dataclasses import dataclass
from pathlib import Path

from voxtide.core.class_set import BUILT_IN, ClassSet
from voxtide.core.errors import VoxtideError
from voxtide.formats.registry import OWN
from voxtide.jobs.label.placing import fixed_grid
from voxtide.jobs.options import LabelOptions
from voxtide.labels.pipeline import require_room
from voxtide.labels.stages import Stages

_FORMATS = (OWN, "occ3d", "openocc", "semantickitti")


@dataclass(frozen=True)
class Recipe:
    """What is the same for every log. It pickles."""

    options: LabelOptions
    stages: Stages
    classes: str | ClassSet | None
    check: bool
    overwrite: bool

    @classmethod
    def of(cls, options: LabelOptions, stages: Stages, check: bool, overwrite: bool) -> "Recipe":
        """Read the class set, and refuse options that would fail on any log."""
        if options.format not in _FORMATS:
            raise VoxtideError(
                f"Labels cannot be made as {options.format}. Choose one of: {', '.join(_FORMATS)}."
            )
        if grid := fixed_grid(options):
            require_room(grid)
        return cls(options, stages, _classes(options), check, overwrite)


def _classes(options: LabelOptions) -> str | ClassSet | None:
    if options.classes is None:
        return None if options.format == OWN else options.format
    if (name := str(options.classes).lower()) in BUILT_IN:
        return name
    if not (path := Path(options.classes).expanduser()).is_file():
        raise VoxtideError(
            f"{path} is no file and no class set. Give {', '.join(BUILT_IN)} or a file of classes."
        )
    from voxtide.readers.class_set import read_class_set

    return read_class_set(path)
