"""Any set of labels or predictions, opened from its path alone."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path

from voxtide.core.benchmarks import OCC3D, Benchmark, own_benchmark
from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy
from voxtide.formats import own
from voxtide.formats.detect import Reader, detect
from voxtide.formats.entry import Entry
from voxtide.formats.listing import list_entries
from voxtide.formats.order import in_time_order
from voxtide.formats.registry import FORMATS, OWN, PREDICTION, check_name
from voxtide.formats.remap import to_benchmark
from voxtide.store.meta import Meta
from voxtide.store.reader import Output

_TREES = {"occ3d": "gts", "openocc": "openocc_v2"}


@dataclass(frozen=True, repr=False)
class Labels:
    """Frames that are listed but not yet read."""

    format: str
    """Ends in `-prediction` for files with no masks, and `-input` for those with no classes."""
    source: Benchmark
    """Whose grid and classes the files are in."""
    benchmark: Benchmark
    """Whose grid and classes `read` gives."""
    entries: tuple[Entry, ...]
    ordered: bool
    """Whether each scene's entries are known to be in time order."""
    reader: Reader
    metas: dict[Path, Meta] = field(default_factory=dict)
    """For our own format, the description of each `entry.path.parent`."""

    def read(self, entry: Entry) -> Occupancy:
        """Read one frame."""
        occupancy = self.reader(entry)
        meta = self.metas.get(entry.path.parent)
        class_names = (meta or self.source).class_names
        if not class_names and self.format == OWN and self.benchmark.name in (OWN, OCC3D.name):
            class_names = self.benchmark.class_names  # a lone frame has no meta.json to name them
        try:
            return to_benchmark(occupancy, class_names, self.benchmark)
        except VoxtideError as error:
            raise VoxtideError(f"{entry.path}: {error}") from error

    def __len__(self) -> int:
        return len(self.entries)

    def __repr__(self) -> str:
        return f"<{len(self)} frames of {self.format}>"


def open_labels(
    path: str | PathLike[str], *, format: str | None = None, like: Benchmark | None = None
) -> Labels:
    """Open a data set's root, any folder or file inside it, a zip of predictions, or our output.

    With `like`, the files are predictions for that benchmark, and are read on its grid and classes.
    """
    path = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 (a link keeps its name)
    if format is not None:
        check_name(format)
    if not path.exists():
        raise VoxtideError(f"{path} does not exist. Give a folder or a file of labels.")
    if format in (None, OWN) and (outputs := own.find_outputs(path)):
        return _own(path, outputs, like)
    found = (
        {} if format == OWN else list_entries(_tree(path, format or (like.name if like else "")))
    )
    if not found:
        raise VoxtideError(
            f"{path} has no meta.json and no label files, so it is not an output folder or a "
            "benchmark's. If it is a log, first run `voxtide map LOG --out DIR`."
        )
    kind = _kind(list(found), format, like)
    _refuse_repeats(found[kind])
    name, reader = detect(kind, found[kind][0], format, like)
    source = FORMATS[name.removesuffix(PREDICTION).removesuffix("-input")].benchmark
    if like is not None and source.frame != like.frame and like.name != OWN:
        raise VoxtideError(
            f"{found[kind][0].path} is in {source.title}'s {source.frame} frame, but {like.title} "
            f"is in the {like.frame} frame, on another grid. Use {source.title} labels."
        )
    return Labels(name, source, like or source, *in_time_order(found[kind]), reader)


def _own(path: Path, outputs: dict[str, Output], like: Benchmark | None) -> Labels:
    entries = [entry for item in outputs.items() for entry in own.entries_of(*item)]
    if not entries:
        raise VoxtideError(f"{path} holds no frames. Run the command that makes it again.")
    metas = {output.paths[0].parent: output.meta for output in outputs.values() if output.paths}
    _refuse_repeats(entries)
    source = own_benchmark(max((meta.class_names for meta in metas.values()), key=len))
    ordered = all(meta.options.get(own.ORDERED, True) for meta in metas.values())
    reader = partial(own.read, metas)
    return Labels(OWN, source, like or source, tuple(entries), ordered, reader, metas)


def _tree(path: Path, wanted: str) -> Path:
    """Step into a data root's tree of labels, past its sensor files."""
    trees = {name: path / tree for name, tree in _TREES.items() if (path / tree).is_dir()}
    if len(trees) > 1 and wanted not in trees:
        raise VoxtideError(f"{path} holds both gts and openocc_v2. Give one of those folders.")
    return trees.get(wanted) or next(iter(trees.values()), path)


def _kind(kinds: list[str], format: str | None, like: Benchmark | None) -> str:
    """Choose among the kinds of file in one tree, as where predictions lie beside labels."""
    wanted = [format] if format else [like.name + PREDICTION, like.name] if like else []
    return next((kind for kind in wanted if kind in kinds), kinds[0])


def _refuse_repeats(entries: Sequence[Entry]) -> None:
    seen: dict[tuple[str, str], Entry] = {}
    for entry in entries:
        if (first := seen.setdefault((entry.scene, entry.name), entry)) is not entry:
            raise VoxtideError(
                f"{first.path} and {entry.path} have the same scene and name. Give the folder of "
                "one split or one run."
            )
