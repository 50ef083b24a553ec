"""Put a plain folder's sensors together into frames."""

import math
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Camera, Frame
from voxtide.core.options import ReadOptions
from voxtide.core.poses import make_pose
from voxtide.readers import clouds
from voxtide.readers.folder import layout
from voxtide.readers.folder.boxes import BoxFile
from voxtide.readers.folder.camera import CHANNEL_SUFFIXES, RigCamera
from voxtide.readers.folder.ego import read_ego_path
from voxtide.readers.folder.labels import LABEL_SUFFIXES
from voxtide.readers.folder.lidar import Lidar
from voxtide.readers.folder.matching import Timeline, companions, file_times_ns
from voxtide.readers.folder.rig import BoxesEntry, CameraEntry, LidarEntry, Rig, Sensor, read_rig
from voxtide.readers.folder.tilt import leaning_mount
from voxtide.readers.images import IMAGE_SUFFIXES
from voxtide.readers.pictures import LogWithPictures


class FolderLog(LogWithPictures):
    """A frame for each file of the first LiDAR, or else camera, with the others' nearest."""

    format = "plain folder"

    def __init__(self, path: Path, options: ReadOptions, needs_scans: bool = True) -> None:
        lone_scan = path if not path.is_dir() and path.name.lower() != layout.RIG else None
        folder = layout.root_of(path) if path.is_dir() else path.parent
        found = None if lone_scan else layout.find_rig(folder)
        self._rig_path = found or folder / layout.RIG
        self._rig = rig = read_rig(found) if found else Rig()
        self.name = lone_scan.stem if lone_scan else folder.resolve().name
        self.class_names, self.ground_z_m = rig.class_names, rig.ground_z_m

        scans = [[lone_scan]] if lone_scan else self._scans(needs_scans)
        self.has_lidar = bool(scans)
        lead = scans[0] if scans else self._images_of(rig.camera[0])
        poses, times = (None, None) if lone_scan else self._poses_and_times(lead)
        self._ego = read_ego_path(poses, lead, file_times_ns(lead, times))
        if not found and (given := self._ego.trajectory) is not None:
            self._rig = rig = self._upright_rig(given.poses, lead[0])
        if rig.poses_of == "lidar":
            self._ego = self._ego.from_sensor_at(rig.lidar[0].mount())
        self.notes += self._ego.notes
        self._timeline = Timeline(lead, self._ego.times_ns)
        if poses is None:
            self._declare_no_poses()
        self._lidars = [self._lidar(i, paths, options) for i, paths in enumerate(scans)]
        self._cameras = list(map(self._camera, rig.camera))
        self._frames = sorted(self._lidars[0].scans if scans else self._cameras[0].images)
        self._boxes = self._box_file(rig.boxes) if rig.boxes else None

    def __len__(self) -> int:
        return len(self._frames)

    def ego_pose(self, index: int) -> F64:
        return self._ego.at(int(self._ego.times_ns[self._frames[index]]))

    def _read(self, index: int) -> Frame:
        frame = self._frames[index]
        time_ns = int(self._ego.times_ns[frame])
        sweeps = tuple(lidar.sweep(frame) for lidar in self._lidars if frame in lidar.scans)
        boxes = self._boxes.at(frame, time_ns) if self._boxes else ()
        return Frame(time_ns, self._ego.at(time_ns), sweeps, self._cameras_at(frame), boxes)

    def pictures(self, index: int) -> Frame:
        frame = self._frames[index]
        time_ns = int(self._ego.times_ns[frame])
        return Frame(time_ns, self._ego.at(time_ns), (), self._cameras_at(frame))

    def _cameras_at(self, frame: int) -> tuple[Camera, ...]:
        return tuple(camera.at(frame) for camera in self._cameras if frame in camera.images)

    def _upright_rig(self, world_from_sensor: F64, scan: Path) -> Rig:
        if (mount := leaning_mount(world_from_sensor, scan)) is None:
            return Rig()
        lean_deg = math.degrees(math.acos(mount[2, 2]))
        self.notes += (f"The LiDAR leans by {lean_deg:.0f} degrees, so the ego frame is levelled.",)
        return Rig(poses_of="lidar", lidar=(LidarEntry(ego_from_sensor=mount.tolist()),))

    def _scans(self, needs_scans: bool) -> list[list[Path]]:
        """Return each LiDAR's files: none, if a rig of cameras names no LiDAR and has none."""
        rig = self._rig
        if rig.camera and rig.lidar == Rig().lidar:
            places = (self._named(name) for c in rig.camera for name in (c.masks, c.depth))
            taken = {p for at in places if at for p in layout.files_at(at, CHANNEL_SUFFIXES)}
            groups = layout.scan_groups(self._rig_path.parent)
            if all(group[0] in taken or layout.names_poses(group[0]) for group in groups):
                return []
        try:
            return list(map(self._scans_of, rig.lidar))
        except VoxtideError:
            if needs_scans or not rig.camera:
                raise
            return []

    def _images_of(self, entry: CameraEntry) -> list[Path]:
        return layout.files_at(layout.inside(self._rig_path, entry.images), IMAGE_SUFFIXES)

    def _named(self, name: str | None) -> Path | None:
        return None if name is None else layout.inside(self._rig_path, name)

    def _scans_of(self, entry: LidarEntry) -> list[Path]:
        place = self._named(entry.scans)
        if place is None or place.is_dir():
            return layout.find_scans(place or self._rig_path.parent, look_below=place is None)
        return layout.files_at(place, clouds.SUFFIXES)

    def _poses_and_times(self, scans: list[Path]) -> tuple[Path | None, Path | None]:
        folder = self._rig_path.parent
        poses = self._named(self._rig.poses) or layout.find_poses(folder, scans)
        lead = self._rig.lidar[0] if self.has_lidar else self._rig.camera[0]
        times = self._named(lead.times or self._rig.times)
        return poses, times or layout.find_times(scans[0].parent) or layout.find_times(folder)

    def _declare_no_poses(self) -> None:
        self.pose_source = "missing"
        frames = [lidar.points_in for lidar in self._rig.lidar]
        if "world" in (*frames, self._rig.boxes and self._rig.boxes.frame.lower()):
            raise VoxtideError(
                f"{self._rig_path} has points or boxes in the world frame, but the folder has no "
                "poses to say where the ego is in it. Add poses.txt."
            )

    def _matched(self, entry: Sensor, paths: list[Path]) -> dict[int, tuple[Path, int]]:
        times = self._named(entry.times) or layout.find_times(paths[0].parent)
        return self._timeline.match(paths, times)

    def _with_poses(self, matched: dict[int, tuple[Path, int]]) -> dict[int, tuple[Path, int]]:
        """Return the files that have a pose, and note those just past the poses' ends."""
        kept = {frame: file for frame, file in matched.items() if self._ego.covers(file[1])}
        left = [file for frame, file in sorted(matched.items()) if frame not in kept]
        if not kept:
            self._ego.at(left[0][1])  # names the time that has no pose
        if left:
            names = ", ".join(path.name for path, _ in left[:3]) + ", ..." * (len(left) > 3)
            self.notes += (
                f"Left out {len(left)} of the files in {left[0][0].parent}, taken before the "
                f"first pose or after the last: {names}. If both were recorded together, that "
                "is a clock offset.",
            )
        return kept

    def _companions(
        self, paths: list[Path], name: str | None, suffixes: Collection[str]
    ) -> dict[Path, Path]:
        place = self._named(name)
        return companions(paths, layout.files_at(place, suffixes)) if place else {}

    def _lidar(self, index: int, paths: list[Path], options: ReadOptions) -> Lidar:
        entry, is_alone = self._rig.lidar[index], len(self._rig.lidar) == 1
        if index == 0:
            scans = dict(enumerate(zip(paths, self._ego.times_ns.tolist(), strict=True)))
        else:
            scans = self._matched(entry, paths)
        if unused := len(paths) - len(scans):
            self.notes += (
                f"Left out {unused} scans in {paths[0].parent} that no frame is nearest.",
            )
        name = entry.name or ("lidar" if is_alone else paths[0].parent.name)
        entry = replace(entry, name=name, deskewed=entry.deskewed or not options.deskew)
        labels = self._companions(paths, entry.labels, LABEL_SUFFIXES)
        return Lidar(entry, self._rig, self._with_poses(scans), labels, self._ego)

    def _camera(self, entry: CameraEntry) -> RigCamera:
        paths = self._images_of(entry)
        return RigCamera(
            replace(entry, name=entry.name or paths[0].parent.name),
            self._with_poses(self._matched(entry, paths)),
            self._companions(paths, entry.masks, CHANNEL_SUFFIXES),
            self._companions(paths, entry.depth, CHANNEL_SUFFIXES),
            len(self.class_names),
            self._ego,
        )

    def _box_file(self, entry: BoxesEntry) -> BoxFile:
        mounts: dict[str, F64 | None] = {"world": None, "ego": make_pose()}
        mounts |= {lidar.name.lower(): lidar.mount() for lidar in self._rig.lidar if lidar.name}
        if len(self._rig.lidar) == 1:
            mounts |= dict.fromkeys(("sensor", "lidar"), self._rig.lidar[0].mount())
        if entry.frame.lower() not in mounts:
            raise VoxtideError(
                f"{self._rig_path}: the boxes' frame {entry.frame!r} is unknown. Give one of "
                f"{', '.join(mounts)}."
            )
        path = layout.inside(self._rig_path, entry.file)
        return BoxFile(path, mounts[entry.frame.lower()], self._timeline, self._ego)
