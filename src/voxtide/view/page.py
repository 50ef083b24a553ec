"""One offline HTML file that plays a run in 3D."""

import html
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from string import Template
from typing import Any

from voxtide.core.colours import RAMP_TOP_M
from voxtide.core.errors import VoxtideError
from voxtide.core.occupancy import Occupancy
from voxtide.view import marks, motion, palette, scene
from voxtide.view.assets import policy_hash, read_asset
from voxtide.view.packing import fit
from voxtide.view.perspective import choose_viewpoint
from voxtide.view.raycast import FACE_LIGHT
from voxtide.view.timeline import elapsed_s, thin

_SCRIPTS = ("frames.js", "mesh.js", "raster.js", "orbit.js", "legend.js", "motion.js", "player.js")


@dataclass(frozen=True)
class _Limits:
    frames: int
    voxels: int
    data_bytes: int


_FULL = _Limits(frames=200, voxels=6_000_000, data_bytes=48_000_000)
_LIGHT = _Limits(frames=12, voxels=1_000_000, data_bytes=1_900_000)


@dataclass(frozen=True)
class _Frame:
    timestamp_ns: int
    record: dict[str, Any]
    legend: dict[int, str]


class Page:
    """Collects the frames of a run of `frame_count`, from any thread and in any order.

    A `light` page keeps a few frames, so that it costs almost nothing to make while mapping.
    """

    def __init__(
        self,
        title: str,
        frame_count: int,
        *,
        credit: str = "",
        class_names: Sequence[str] = (),
        light: bool = False,
    ) -> None:
        self._title, self._credit, self._count, self._light = title, credit, frame_count, light
        self._class_names = class_names
        self._limits = _LIGHT if light else _FULL
        self._wanted = frozenset(thin(frame_count, self._limits.frames))
        self._frames: dict[int, _Frame] = {}  # each thread sets its own key, which is atomic

    def wants(self, index: int) -> bool:
        """Return whether `add` would keep this frame."""
        return index in self._wanted

    def add(self, index: int, occupancy: Occupancy) -> None:
        """Pack the frame at `index` into the page, unless it is thinned out."""
        if not self.wants(index):
            return
        share_bytes = self._limits.data_bytes // len(self._wanted)
        shown, record = fit(occupancy, self._limits.voxels, share_bytes, self._class_names)
        record |= {
            "index": int(index),
            "ceiling_m": shown.ceiling_m,
            "viewpoint": asdict(choose_viewpoint(shown)),
        }
        self._frames[index] = _Frame(occupancy.timestamp_ns, record, shown.legend())

    def html(self) -> str:
        """Return the page, in ASCII, with the frames added so far."""
        frames = [frame for _, frame in sorted(self._frames.copy().items())]
        if not frames:
            raise VoxtideError("The page has no frames to show. Add at least one.")
        times_s = elapsed_s([frame.timestamp_ns for frame in frames])
        records = [f.record | {"time_s": t} for f, t in zip(frames, times_s, strict=True)]
        legend = {index: name for frame in frames for index, name in frame.legend.items()}
        look = _look(legend, self._class_names)
        data = json.dumps({"count": int(self._count), "look": look, "frames": records})
        script = '"use strict";\n' + "\n".join(map(read_asset, _SCRIPTS))
        style = read_asset("page.css")
        page = Template(read_asset("page.html")).substitute(
            title=html.escape(self._title or "Occupancy"),
            credit=html.escape(self._credit),
            note=self._note(records),
            data=data.replace("<", "\\u003c"),  # a class's name must not end the element
            script=script,
            script_hash=policy_hash(script),
            style=style,
            style_hash=policy_hash(style),
        )
        return page.encode("ascii", "xmlcharrefreplace").decode()

    def _note(self, records: list[dict[str, Any]]) -> str:
        notes = []
        if len(records) < self._count:
            notes.append(f"Showing {len(records)} of {self._count:,} frames.")
        if sizes_m := [r["voxel_size_m"] for r in records if r["coarsened"]]:
            notes.append(f"Voxels are merged to {max(sizes_m):g} m to keep this page small.")
        if notes and self._light:
            notes.append("<code>voxtide view</code> makes a fuller page.")
        return " ".join(notes)


def _look(legend: dict[int, str], class_names: Sequence[str]) -> dict[str, Any]:
    """Return what the page shares with the pictures, so that the two look alike."""
    return {
        "background": palette.BACKGROUND,
        "floor": palette.FLOOR.tolist(),
        "floor_labels": list(palette.floor_labels(bool(legend)).items()),
        "free_road": scene.Floor.FREE_ROAD,
        "classes": palette.class_colours(class_names).tolist(),
        "class_labels": sorted(legend.items()),
        "motion": {
            "names": motion.NAMES,
            "colours": motion.COLOURS[: len(motion.NAMES)].tolist(),
            "moving": motion.MOVING,
            "likely": motion.LIKELY,
        },
        "voxel": palette.VOXEL.tolist(),
        "hatch_px": palette.HATCH_PX,
        "ramp_top_m": RAMP_TOP_M,
        "face_light": FACE_LIGHT.tolist(),
        "ego_outline": marks.EGO_OUTLINE.tolist(),
        "obstacle": scene.OBSTACLE,
        "height_step_m": scene.HEIGHT_STEP_M,
    }
