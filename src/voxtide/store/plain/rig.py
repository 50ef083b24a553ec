"""The rig.toml of a saved log, gathered from its frames."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Camera, Frame, Sweep
from voxtide.core.log import Log
from voxtide.core.poses import invert
from voxtide.store.plain.layout import BOXES, CAMERAS, LIDARS, MARK, POSES, TIMES

_SAME_MOUNT = 1e-4
_NO_BODY = "\n# No returns come from the ego, so there is no body to learn.\n[body]\n"


@dataclass
class _Sensor:
    table: str
    place: str
    """Its folder with a slash, or nothing for the top."""
    ego_from_sensor: F64
    keys: dict[str, Any] = field(default_factory=dict)


class RigSketch:
    """Each sensor's mount and folders. A rig is rigid, so a sensor that moves on it is refused."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._sensors: dict[tuple[str, str], _Sensor] = {}

    @property
    def ego_from_lidar(self) -> F64:
        """The mount of the LiDAR whose scans make the frames."""
        for sensor in self._sensors.values():
            if not sensor.place:
                return sensor.ego_from_sensor
        raise VoxtideError(f"{self._log.name} starts with no scan. Save it from its first scan.")

    def place_of(self, source: Sweep | Camera, frame: Frame, kinds: Iterable[str]) -> str:
        """Note a sensor and the kinds of file that it has, and return its folder."""
        keys: dict[str, Any]
        if isinstance(source, Sweep):
            table, name, pose = "lidar", source.sensor, source.world_from_sensor
            keys = {"points_in": "sensor", "deskewed": True}
        else:
            table, name, pose = "camera", source.name, source.world_from_camera
            keys = {"intrinsics": source.intrinsics.tolist(), "fisheye": source.fisheye}
            keys |= {} if source.distortion is None else {"distortion": source.distortion.tolist()}
        mount = invert(frame.world_from_ego) @ pose
        if (table, name) not in self._sensors:
            self._sensors[table, name] = _Sensor(table, self._new_place(table, name), mount)
        sensor = self._sensors[table, name]
        has_changed = any(sensor.keys.get(key, value) != value for key, value in keys.items())
        if has_changed or np.abs(mount - sensor.ego_from_sensor).max() > _SAME_MOUNT:
            raise VoxtideError(
                f"The {table} {name} of {self._log.name} changes its lens or its place on the ego "
                f"at timestamp_ns {frame.timestamp_ns}, which a rig cannot say. Leave it out."
            )
        sensor.keys |= {"name": name, **{kind: sensor.place + kind for kind in kinds}, **keys}
        return sensor.place

    def text(self, has_boxes: bool) -> str:
        """Return the file."""
        top: dict[str, Any] = {"poses": POSES, "poses_of": "lidar", "times": TIMES}
        top |= {} if self._log.ground_z_m is None else {"ground_z_m": self._log.ground_z_m}
        parts = [MARK, _lines(top | {"class_names": self._log.class_names})]
        parts += [_NO_BODY, _lines({"lower_m": [0, 0, 0], "upper_m": [0, 0, 0]})]
        for sensor in self._sensors.values():
            mount = sensor.ego_from_sensor[:3].round(12) + 0.0  # without rounding's dust, or -0.0
            keys = sensor.keys | {"ego_from_sensor": mount.tolist()}
            parts += [f"\n[[{sensor.table}]]\n", _lines(keys)]
        if has_boxes:
            parts += ["\n[boxes]\n", _lines({"file": BOXES, "frame": "world"})]
        return "".join(parts)

    def _new_place(self, table: str, name: str) -> str:
        taken = {sensor.place.lower() for sensor in self._sensors.values()}
        if table == "lidar" and "" not in taken:
            return ""
        place = f"{LIDARS if table == 'lidar' else CAMERAS}/{re.sub(r'[^A-Za-z0-9-]', '_', name)}"
        while place.endswith("/") or f"{place.lower()}/" in taken:
            place += "_"
        return f"{place}/"


def _lines(keys: dict[str, Any]) -> str:
    """JSON spells these values as TOML does."""
    return "".join(f"{k} = {json.dumps(value, ensure_ascii=False)}\n" for k, value in keys.items())
