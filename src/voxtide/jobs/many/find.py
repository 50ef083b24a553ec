"""Turn the paths that a user gave into logs."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from voxtide.core.errors import VoxtideError
from voxtide.core.options import ReadOptions
from voxtide.readers.search import Search, no_such_log, search
from voxtide.readers.source import Source

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


@dataclass(frozen=True)
class Found:
    """The logs at some paths, each once."""

    sources: list[Source]
    problems: dict[Path, str]
    """The paths that gave no log, and why."""
    notes: list[str]
    read: ReadOptions
    alone: Path | None
    """The path that opens the log with `read`, if there is just one."""


def find_many(paths: Paths | Found, read: ReadOptions, out: str | os.PathLike[str]) -> Found:
    """Return the logs at or under `paths`, without what earlier runs left in `out`."""
    if isinstance(paths, Found):
        return paths
    given = [Path(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not given:
        raise VoxtideError("No log was given. Give the path of a log or of a data set.")
    sources: dict[tuple[Path, str], Source] = {}
    problems: dict[Path, str] = {}
    notes: list[str] = []
    holders: list[Path] = []
    for path in map(Path.expanduser, given):
        try:
            found = _search(path.absolute(), read, Path(out).resolve())
        except VoxtideError as error:
            problems[path] = str(error)
            continue
        holders += [path] if found.sources else []
        problems |= found.unreadable
        notes += [f"{stray.address} is left out: it may not be a log." for stray in found.strays]
        for source in found.sources:
            sources.setdefault(identity(source), source)
    if not sources:
        raise VoxtideError("\n".join(dict.fromkeys(problems.values())))
    if read.scene:  # it need be at only one of the paths
        problems = {path: why for path, why in problems.items() if not path.exists()}
    alone = holders[0] if len(sources) == 1 and not problems else None
    return Found(list(sources.values()), problems, notes, read, alone)


def identity(source: Source) -> tuple[Path, str]:
    """Return what is the same for a log however its path is spelled."""
    return Path(source.address).resolve(), source.scene


def _search(path: Path, read: ReadOptions, out: Path) -> Search:
    found = search(path, read, skip=out)
    chosen = [source for source in found.sources if read.scene in (None, source.name)]
    if not chosen and (found.sources or not found.unreadable):
        raise no_such_log(path, found.sources, read.scene)
    return Search(chosen, {}, []) if chosen and read.scene else found
