"""A set of classes to label with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from voxtide.core.classes import (
    GEOMETRY_CLASSES,
    OCC3D_CLASSES,
    OPENOCC_CLASSES,
    SEMANTICKITTI_CLASSES,
)
from voxtide.core.errors import VoxtideError
from voxtide.core.kinship import is_nothing, kind_of, known_names, lineage, plain

MAX_CLASSES = 64
BUILT_IN = {
    "occ3d": OCC3D_CLASSES,
    "openocc": OPENOCC_CLASSES,
    "semantickitti": SEMANTICKITTI_CLASSES,
    "geometry": GEOMETRY_CLASSES,
}
_ALIKE = 0.8


@dataclass(frozen=True)
class ClassSet:
    """Classes in the order of their ids."""

    takes: Mapping[str, Sequence[str]]
    """The source classes and box categories that each takes, besides its own name.

    The sources `ground`, `static` and `mover` are what has no class.
    """
    ground: Sequence[str] = ()
    """Classes that are ground, besides those that take only ground."""
    custom: Sequence[str] = ()
    """Sources that are spelled rightly, though they look like a slip for a known name."""
    origin: str = "The class set"
    """What to call it in a message."""

    def __post_init__(self) -> None:
        if not self.takes:
            raise VoxtideError(f"{self.origin} has no classes. List them as in docs/classes.md.")
        names = list(map(plain, self.takes))
        for index, (name, sources) in enumerate(self.takes.items()):
            if not names[index] or names[index] in names[:index]:
                raise VoxtideError(
                    f"{self.origin}: the class {name!r} is blank or is there twice. Rename it."
                )
            if not isinstance(sources, list | tuple) or {type(one) for one in sources} - {str}:
                raise VoxtideError(
                    f'{self.origin}: {name!r} must take a list of names, such as ["car", "van"].'
                )
        for name in self.ground:
            if plain(name) not in names:
                raise VoxtideError(
                    f"{self.origin} says that {name!r} is ground, but has no such class. "
                    f"Use one of {', '.join(self.takes)}."
                )
        self.ids()

    def ids(self) -> dict[str, int]:
        """Return the id that each listed source goes to, by its plain name."""
        ids: dict[str, int] = {}
        names = list(self.takes)
        for index, sources in enumerate(self.takes.values()):
            for source in sources:
                if (first := ids.setdefault(plain(source), index)) != index:
                    raise VoxtideError(
                        f"{self.origin}: both {names[first]!r} and {names[index]!r} take "
                        f"{source!r}. Keep it in one."
                    )
        return ids

    def is_ground(self, name: str) -> bool:
        """Return whether one of the classes is driven or walked on."""
        is_listed = plain(name) in map(plain, self.ground)
        return is_listed or all("ground" in lineage(one) for one in self.takes[name] or (name,))

    def require_spelled_as(self, log_classes: Sequence[str]) -> None:
        """Raise for a source that is unknown, but nearly a known name or one of the log's."""
        known = [*map(plain, (*log_classes, *self.custom)), *known_names()]
        for source in (source for sources in self.takes.values() for source in sources):
            if plain(source) in known or kind_of(source) or is_nothing(source):
                continue
            if plain(source) in map(plain, self.takes):
                continue
            if close := get_close_matches(plain(source), known, 1, _ALIKE):
                raise VoxtideError(
                    f"{self.origin} takes {source!r}, which is no known class or category. Did you "
                    f"mean {close[0]!r}? If your logs do spell it so, list it under `custom`."
                )
