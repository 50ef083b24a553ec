"""Choose the classes that a log's labels will have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from voxtide.core.arrays import U8, Bool
from voxtide.core.class_set import BUILT_IN, MAX_CLASSES, ClassSet
from voxtide.core.classes import GEOMETRY_CLASSES, OCC3D_CLASSES
from voxtide.core.errors import VoxtideError
from voxtide.core.kinship import first_of, is_nothing, kind_of, lineage, plain
from voxtide.core.log import Log

NO_VOTE = 255

_OBJECTS = OCC3D_CLASSES[:11]
_CATCH_ALL = tuple(name for name in lineage("others") if name != "static")
_FALLBACKS = {
    "ground": (*lineage("ground"), "floor"),
    "static": ("static", *_CATCH_ALL),
    "mover": ("mover", "dynamic", *_CATCH_ALL),
}
_PROBES = 10
_GOLDEN = 0.618034  # its multiples fall in step with no n-th frame


@dataclass(frozen=True, eq=False)
class ClassScheme:
    """The output's classes, and the id that each source of classes votes for."""

    names: tuple[str, ...]
    of_log_class: U8
    """(256,) the id for an index into the log's `class_names`, or `NO_VOTE`."""
    is_ground: Bool
    """(256,) by id."""
    ground: int
    """With `static` and `mover`, the ids given where nothing voted."""
    static: int
    mover: int
    takes: Mapping[str, int] = field(default_factory=dict)
    """The id for each plain source name that the set knows."""

    def of_category(self, category: str) -> int:
        """Return the id for a box's category. An unknown one is `others`, or else the mover."""
        is_unknown = kind_of(category) in ("", "others")
        names = (plain(category), *_CATCH_ALL) if is_unknown else lineage(category)
        return next((self.takes[name] for name in names if name in self.takes), self.mover)


def choose_scheme(
    log: Log,
    wanted: str | ClassSet | Mapping[str, Sequence[str]] | None = None,
    *,
    boxes: bool = True,
    classes: bool = True,
) -> ClassScheme:
    """Return the scheme for a built-in set's name, a set of your own, or else what the log has.

    A mapping gives the source classes and box categories that each of its classes takes.
    """
    sources = log.class_names if classes else ()
    chosen = _own_set(log, sources, boxes) if wanted is None else _as_set(wanted)
    chosen.require_spelled_as(log.class_names)
    names, fallbacks = _with_fallbacks(chosen)
    if len(names) > MAX_CLASSES:
        raise VoxtideError(
            f"{chosen.origin} needs {len(names)} classes, but labels hold at most {MAX_CLASSES}. "
            "Merge some in a class set, as in docs/classes.md."
        )
    takes = _ids(names) | chosen.ids() | fallbacks
    of_log_class, is_ground = np.full(256, NO_VOTE, np.uint8), np.zeros(256, np.bool_)
    of_log_class[: len(sources)] = [_vote(source, takes) for source in sources]
    is_ground[: len(chosen.takes)] = list(map(chosen.is_ground, chosen.takes))
    is_ground[fallbacks["ground"]] = True
    return ClassScheme(names, of_log_class, is_ground, **fallbacks, takes=takes)


def _as_set(wanted: str | ClassSet | Mapping[str, Sequence[str]]) -> ClassSet:
    if not isinstance(wanted, str):
        return wanted if isinstance(wanted, ClassSet) else ClassSet(wanted)
    if wanted.lower() not in BUILT_IN:
        raise VoxtideError(
            f"There is no class set called {wanted!r}. Give {', '.join(BUILT_IN)} or a file."
        )
    return ClassSet(dict.fromkeys(BUILT_IN[wanted.lower()], ()))


def _own_set(log: Log, sources: Sequence[str], boxes: bool) -> ClassSet:
    """Return the log's own classes, and one for each kind of box that they cannot hold."""
    spellings = {plain(name): name for name in sources if not is_nothing(name)}
    is_lidarseg = {"flat_driveable_surface", "vehicle_car"} <= spellings.keys()
    names = OCC3D_CLASSES if is_lidarseg else tuple(spellings.values()) or GEOMETRY_CLASSES
    kinds = [name for name in _ids(names) if name not in GEOMETRY_CLASSES]
    specific = [name for name in kinds if name not in _CATCH_ALL]
    missing = [
        name
        for name in _OBJECTS
        if first_of(lineage(name), kinds if name == "others" else specific) is None
    ]
    if missing and boxes and _has_boxes(log):
        names = (*names, *missing[: max(MAX_CLASSES - len(GEOMETRY_CLASSES) - len(names), 0)])
    return ClassSet(dict.fromkeys(names, ()), origin=log.name)


def _ids(names: Sequence[str]) -> dict[str, int]:
    """Return each class's id by its plain name, and by its singular."""
    ids = {plain(name): index for index, name in enumerate(names)}
    return {name.removesuffix("s"): index for name, index in ids.items()} | ids


def _has_boxes(log: Log) -> bool:
    """Look at the first frames and at a few more across the log."""
    spread = (int(step * _GOLDEN % 1 * len(log)) for step in range(1, _PROBES + 1))
    probes = dict.fromkeys((*range(min(_PROBES, len(log))), *spread))
    return any(log[index].boxes for index in probes if index < len(log))


def _with_fallbacks(chosen: ClassSet) -> tuple[tuple[str, ...], dict[str, int]]:
    """Return the names, with a class added for each fallback that none of them can be."""
    names, ids, fallbacks = list(chosen.takes), chosen.ids(), {}
    for role, candidates in _FALLBACKS.items():
        index = ids.get(role, first_of(candidates, names))
        if index is None:
            index = len(names)
            names.append(role)
        fallbacks[role] = index
    return tuple(names), fallbacks


def _vote(source: str, takes: Mapping[str, int]) -> int:
    names = (plain(source),) if is_nothing(source) else lineage(source)
    return next((takes[name] for name in names if name in takes), NO_VOTE)
