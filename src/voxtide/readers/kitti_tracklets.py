"""The boxes of a KITTI raw drive."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from voxtide.core.arrays import F64
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Box
from voxtide.core.poses import make_pose
from voxtide.readers.files import read_text
from voxtide.readers.sound import require_box
from voxtide.readers.table import parse_numbers

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element


@dataclass(frozen=True)
class Sighting:
    """One object in one frame, in that frame's LiDAR coordinates."""

    centre_m: tuple[float, float, float]
    yaw_rad: float
    size_m: tuple[float, float, float]
    category: str
    track_id: str

    def box(self, world_from_lidar: F64) -> Box:
        """Return the object's box in the world."""
        world_from_box = world_from_lidar @ make_pose(self.centre_m, yaw_rad=self.yaw_rad)
        return Box(world_from_box, self.size_m, self.category, self.track_id)


def read_tracklets(path: Path) -> dict[int, list[Sighting]]:
    """Return the objects of `tracklet_labels.xml` by frame number."""
    from defusedxml import DefusedXmlException, ElementTree

    try:
        tracklets = ElementTree.fromstring(read_text(path).lstrip()).find("tracklets")
    except (ElementTree.ParseError, DefusedXmlException) as error:
        raise VoxtideError(f"{path} is not plain XML: {error}. Restore or remove it.") from None
    if tracklets is None:
        raise VoxtideError(f"{path} has no <tracklets>. Restore or remove it.")
    sightings = defaultdict(list)
    for track, item in enumerate(tracklets.findall("item")):
        where = f"{path}, tracklet {track}"
        length, width, height, first = _numbers(item, ("l", "w", "h", "first_frame"), where)
        size_m, category = (length, width, height), item.findtext("objectType", "").strip()
        require_box(size_m, where)
        for number, pose in enumerate(item.findall("poses/item"), int(first)):
            x, y, bottom, yaw_rad = _numbers(pose, ("tx", "ty", "tz", "rz"), where)
            centre_m = x, y, bottom + height / 2
            sightings[number].append(Sighting(centre_m, yaw_rad, size_m, category, str(track)))
    return dict(sightings)


def _numbers(item: "Element", tags: tuple[str, ...], where: str) -> list[float]:
    return parse_numbers([item.findtext(tag, f"no <{tag}>") for tag in tags], where)
