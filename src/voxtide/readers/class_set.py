"""A class set in a TOML file. docs/classes.md describes each key."""

from os import PathLike
from pathlib import Path
from typing import Any

from voxtide.core.class_set import ClassSet
from voxtide.core.errors import VoxtideError
from voxtide.readers.toml_file import read_toml

_EXAMPLE = 'Write [classes], then a line such as vehicle = ["car", "truck"] for each class.'
_LISTS = ("ground", "custom")


def read_class_set(path: str | PathLike[str]) -> ClassSet:
    """Read a class set, whose keys may be in any letter case."""
    path = Path(path).expanduser()
    written = read_toml(path, _EXAMPLE)
    table = {key.lower(): value for key, value in written.items()}
    if not isinstance(classes := table.get("classes"), dict):
        raise VoxtideError(f"{path} has no table of classes. {_EXAMPLE}")
    if len(table) < len(written):
        raise VoxtideError(f"{path} has a key twice. Keep one, spelled one way.")
    for key in sorted(table.keys() - {"classes", *_LISTS}):
        raise VoxtideError(
            f"{path}: {key!r} is not a key. Only ground and custom come before [classes]."
        )
    takes = {name.strip(): _names(path, name, sources) for name, sources in classes.items()}
    for key in _LISTS:
        if (takes.keys() - {key}) & set(takes.get(key, ())):
            raise VoxtideError(f"{path}: {key} lists other classes. Move it above [classes].")
    ground, custom = (_names(path, key, table.get(key, [])) for key in _LISTS)
    return ClassSet(takes, ground, custom, origin=str(path))


def _names(path: Path, key: str, value: Any) -> tuple[str, ...]:
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, list) or not all(isinstance(n, str) and "," not in n for n in names):
        raise VoxtideError(
            f'{path}: {key!r} needs a list of names, such as ["car", "van"]. If the key itself '
            "has a dot, put it in quotes."
        )
    return tuple(names)
