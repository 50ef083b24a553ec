"""One log's way from its frames to its files."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from threading import Lock
from typing import Any

from voxtide.core.errors import VoxtideError
from voxtide.core.grid import GridSpec
from voxtide.core.occupancy import Occupancy
from voxtide.formats.registry import OWN
from voxtide.jobs.check import admit
from voxtide.jobs.label import levelling
from voxtide.jobs.label.drop_in import DropIn
from voxtide.jobs.label.placing import place
from voxtide.jobs.label.recipe import Recipe
from voxtide.jobs.label.tracks import TrackTable
from voxtide.jobs.label.tree import PART, scene_folders, write_scene
from voxtide.jobs.opening import Opened
from voxtide.jobs.progress import Progress
from voxtide.jobs.storing import describe, store_frames
from voxtide.labels.cameras import Views
from voxtide.labels.classes import choose_scheme
from voxtide.labels.labelled import Labelled
from voxtide.labels.pipeline import label_frames, require_room
from voxtide.labels.quality import measure
from voxtide.mapping.in_flight import frames_ahead
from voxtide.readers import poses_text
from voxtide.readers.pictures import require_lidar
from voxtide.store.layout import FRAMES, PAGE, POSES, QUALITY_DATA, QUALITY_PAGE, TRACKS
from voxtide.store.writer import OutputWriter, write_output
from voxtide.view.quality import QualityReport

_AHEAD = 2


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


class Run:
    """Making one refuses a log before anything is touched."""

    def __init__(self, recipe: Recipe, source: Opened) -> None:
        self._recipe, self._source = recipe, source
        log, read, tell = source.log, source.read, source.tell
        options, stages = recipe.options, recipe.stages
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
        settings: dict[str, Any] = {"format": options.format, "voxel_size_m": grid.voxel_size_m}
        settings |= {"classes": classes, "no_classes": options.no_classes} | asdict(stages)
        files = TRACKS, QUALITY_PAGE, QUALITY_DATA
        meta = describe(self._log, grid, "label", settings, self._scheme.names, files)
        part = (PART,) if options.format == "occ3d" else ()
        self.meta = replace(source.recorded_in(meta), files=meta.files + part)

    def store(self, out: Path) -> LabelSummary:
        """Write the output folder `out`, or the log's scene in the tree `out`."""
        scene, tell = self._source.name, self._source.tell
        options, overwrite = self._recipe.options, self._recipe.overwrite
        if options.format == OWN:
            with write_output(out, self.meta, overwrite=overwrite) as writer:
                return self._store(writer, lambda index, labelled: None)
        has_classes = bool(self._log.class_names) and not options.no_classes
        drop_in = DropIn(options.format, scene, self._scheme.names, has_classes, tell)
        with write_scene(out, options.format, scene, self.meta, overwrite) as tree:
            summary = self._store(tree, lambda *each: tree.expect(drop_in.encode(*each)))
            if not len(drop_in):
                raise VoxtideError(f"{self._log.name} has no key frame. Use --format voxtide.")
            if PART in self.meta.files:
                tree.attach(PART, drop_in.index.encode())
        folders = filter(Path.is_dir, scene_folders(out, options.format, scene))
        return replace(summary, frame_count=len(drop_in), frames=tuple(folders))

    def _store(self, writer: OutputWriter, also: Callable[[int, Labelled], None]) -> LabelSummary:
        meta, scheme, stages = self.meta, self._scheme, self._recipe.stages
        report = QualityReport(meta.log_name, meta.credit, meta.class_names)
        views = Views(self._log.class_names)
        progress, threads = self._source.progress, self._source.threads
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
            made = label_frames(log, meta.grid, scheme, stages, threads, farthest, views)
            made = frames_ahead(made, _AHEAD, meta.grid)
            frames = map(partial(record, TrackTable(file, scheme)), count(), made)
            store_frames(frames, writer, farthest)
        quality: dict[str, Any] = report.summary()
        texts = {QUALITY_PAGE: report.html(), QUALITY_DATA: f"{json.dumps(quality, indent=1)}\n"}
        if POSES in meta.files:
            texts[POSES] = poses_text(self._source.log)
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
