"""One log's way from its frames to its files."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from threading import Lock
from typing import Any

from voxtide.core.class_set import BUILT_IN, ClassSet
from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.core.log import Log
from voxtide.core.occupancy import Occupancy
from voxtide.core.options import ReadOptions
from voxtide.formats.registry import OWN
from voxtide.jobs.check import WORKED_OUT, admit
from voxtide.jobs.label import levelling
from voxtide.jobs.label.drop_in import DropIn
from voxtide.jobs.label.placing import fixed_grid, place
from voxtide.jobs.label.tracks import TrackTable
from voxtide.jobs.label.tree import PART, scene_folders, write_scene
from voxtide.jobs.map import store_frames
from voxtide.jobs.options import LabelOptions, to_record
from voxtide.jobs.progress import Progress
from voxtide.kernels.threads import thread_count
from voxtide.labels.cameras import Views
from voxtide.labels.classes import choose_scheme
from voxtide.labels.labelled import Labelled
from voxtide.labels.pipeline import label_frames, require_room
from voxtide.labels.quality import measure
from voxtide.labels.stages import Stages
from voxtide.mapping.in_flight import frames_ahead
from voxtide.readers import poses_text
from voxtide.readers.pictures import require_lidar
from voxtide.readers.returns import lidar_mount_m
from voxtide.store.layout import FRAMES, PAGE, POSES, QUALITY_DATA, QUALITY_PAGE, TRACKS
from voxtide.store.meta import Meta
from voxtide.store.writer import OutputWriter, write_output
from voxtide.view.quality import QualityReport

_AHEAD = 2
_FORMATS = (OWN, "occ3d", "openocc", "semantickitti")


@dataclass(frozen=True)
class LabelSummary:
    """What a run did."""

    frame_count: int
    """The frames that were written. A benchmark's tree has only key frames."""
    grid: GridSpec
    class_names: tuple[str, ...]
    frames: tuple[Path, ...]
    """The folder of the frames, and that of a tree's pictures if it has one."""
    folder: Path
    """Where the pages and the tracks are."""
    measures: dict[str, float | None]
    """The quality report's, over the whole log. None where there was nothing to judge."""
    worst_frames: tuple[int, ...]

    @property
    def page(self) -> Path:
        return self.folder / PAGE

    @property
    def report(self) -> Path:
        return self.folder / QUALITY_PAGE

    @property
    def tracks(self) -> Path:
        return self.folder / TRACKS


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


class Run:
    """Making one refuses a log before anything is touched."""

    def __init__(
        self,
        recipe: Recipe,
        log: Log,
        log_path: str,
        read: ReadOptions,
        threads: int | None,
        tell: Callable[[str], None],
    ) -> None:
        self._recipe, self._source, self._tell = recipe, log, tell
        self._threads, options, stages = thread_count(threads), recipe.options, recipe.stages
        require_lidar(log, "Labelling")
        admit(log, recipe.check, tell)
        if not stages.occlusion:
            tell("warning: Without occlusion, space that nobody saw is labelled free.")
        self._log, grid = place(log, options, tell)
        require_room(grid)
        may_level = read.poses == "auto" and log.pose_source == "given" and stages.densify
        self._levelled = levelling.levelled(self._log) if may_level else None
        if self._levelled:
            tell(f"note: {levelling.NOTE}")
        self._scheme = choose_scheme(
            log, recipe.classes, boxes=stages.boxes, classes=not options.no_classes
        )
        classes = options.classes and str(options.classes)
        self.meta = Meta(
            grid,
            self._scheme.names,
            command="label",
            options={"format": options.format, "voxel_size_m": grid.voxel_size_m}
            | {"classes": classes, "no_classes": options.no_classes}
            | asdict(stages),
            log_name=log.name,
            log_path=log_path,
            credit=log.credit,
            frame_count=len(log),
            files=(PAGE, TRACKS, QUALITY_PAGE, QUALITY_DATA)
            + (POSES,) * (log.pose_source in WORKED_OUT)
            + (PART,) * (options.format == "occ3d"),
            read_options=to_record(read),
            lidar_mount_m=lidar_mount_m(self._log[0]),
        )

    def store(self, out: Path, scene: str, progress: Progress) -> LabelSummary:
        """Write the output folder `out`, or the scene of this name in the tree `out`."""
        options, overwrite = self._recipe.options, self._recipe.overwrite
        if options.format == OWN:
            with write_output(out, self.meta, overwrite=overwrite) as writer:
                return self._store(writer, progress, lambda index, labelled: None)
        has_classes = bool(self._log.class_names) and not options.no_classes
        drop_in = DropIn(options.format, scene, self._scheme.names, has_classes, self._tell)
        with write_scene(out, options.format, scene, self.meta, overwrite) as tree:
            summary = self._store(tree, progress, lambda *each: tree.expect(drop_in.encode(*each)))
            if not len(drop_in):
                raise VoxtideError(f"{self._log.name} has no key frame. Use --format voxtide.")
            if PART in self.meta.files:
                tree.attach(PART, drop_in.index.encode())
        folders = filter(Path.is_dir, scene_folders(out, options.format, scene))
        return replace(summary, frame_count=len(drop_in), frames=tuple(folders))

    def _store(
        self, writer: OutputWriter, progress: Progress, also: Callable[[int, Labelled], None]
    ) -> LabelSummary:
        meta, scheme, stages = self.meta, self._scheme, self._recipe.stages
        report = QualityReport(meta.log_name, meta.credit, meta.class_names)
        views = Views(self._log.class_names)
        farthest = _Farthest(progress)

        def record(tracks: TrackTable, index: int, labelled: Labelled) -> Occupancy:
            if self._levelled:
                labelled = levelling.as_given(labelled, self._log.ego_pose(index))
            report.add(index, labelled, measure(labelled, scheme, views))
            tracks.add(index, labelled)
            also(index, labelled)
            return labelled.occupancy

        log = self._levelled or self._log
        with writer.attach_text(TRACKS) as file:
            made = label_frames(log, meta.grid, scheme, stages, self._threads, farthest, views)
            made = frames_ahead(made, _AHEAD, meta.grid)
            frames = map(partial(record, TrackTable(file, scheme)), count(), made)
            store_frames(frames, writer, farthest)
        quality: dict[str, Any] = report.summary()
        texts = {QUALITY_PAGE: report.html(), QUALITY_DATA: f"{json.dumps(quality, indent=1)}\n"}
        if POSES in meta.files:
            texts[POSES] = poses_text(self._source)
        progress(meta.frame_count, meta.frame_count)  # a last chance to learn of being superseded
        for name, text in texts.items():
            writer.attach(name, text.encode())
        worst = tuple(frame["index"] for frame in quality["worst_frames"])
        places = (writer.folder / FRAMES,), writer.folder
        return LabelSummary(
            meta.frame_count, meta.grid, scheme.names, *places, quality["measures"], worst
        )


class _Farthest:
    """One rising count from the labelling's threads, which run ahead, and from the writer's."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._done, self._lock = progress, 0, Lock()

    def __call__(self, done: int, total: int) -> None:
        with self._lock:
            self._done = max(self._done, done)
            self._progress(self._done, total)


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
