"""A scene's annotated boxes, at key frames and between them."""

from bisect import bisect_left

import numpy as np

from voxtide.core.arrays import F64
from voxtide.core.frame import Box
from voxtide.core.poses import poses_from_quaternions
from voxtide.readers.nuscenes.records import Annotation, Instance, SampleData, placements
from voxtide.readers.nuscenes.tables import Tables


class Boxes:
    """The annotations of one scene. Test sets have none."""

    def __init__(self, tables: Tables, scene_token: str) -> None:
        samples = tables.samples(scene_token)
        self._times_ns = [sample.timestamp_ns for sample in samples]
        self._places = {sample.token: index for index, sample in enumerate(samples)}
        self._annotations: list[list[Annotation]] = [[] for _ in samples]
        if tables.has("sample_annotation"):
            for row in tables.select("sample_annotation", Annotation, "sample_token", self._places):
                self._annotations[self._places[row.sample_token]].append(row)
        tracks = {row.instance_token for rows in self._annotations for row in rows}
        instances = tables.select(
            "instance", Instance, "token", tracks if tables.has("instance") else ()
        )
        self._categories = {
            instance.token: tables.categories[instance.category_token].name
            for instance in instances
            if instance.category_token in tables.categories
        }

    def at(self, scan: SampleData) -> tuple[Box, ...]:
        """Return the boxes at a scan.

        A sweep has those of the next key frame, each moved back towards its place in the one
        before if it has one there, as in the devkit.
        """
        index = self._places.get(scan.sample_token or "")
        if index is None:
            index = min(bisect_left(self._times_ns, scan.timestamp_ns), len(self._times_ns) - 1)
        rows = self._annotations[index]
        centres_m, xyzw = placements(rows)
        if index and not scan.is_key_frame:
            earlier = {row.instance_token: row for row in self._annotations[index - 1]}
            from_m, from_xyzw = placements([earlier.get(row.instance_token, row) for row in rows])
            start_ns, end_ns = self._times_ns[index - 1 : index + 1]
            share = min(max((scan.timestamp_ns - start_ns) / max(end_ns - start_ns, 1), 0), 1)
            centres_m, xyzw = from_m + share * (centres_m - from_m), _slerp(from_xyzw, xyzw, share)
        return tuple(map(self._box, rows, poses_from_quaternions(centres_m, xyzw)))

    def _box(self, row: Annotation, world_from_box: F64) -> Box:
        width_m, length_m, height_m = row.size
        category = self._categories.get(row.instance_token, "unknown")
        return Box(world_from_box, (length_m, width_m, height_m), category, row.instance_token)


def _slerp(start: F64, end: F64, share: float) -> F64:
    """Return (N, 4) quaternions, not normalised, part of the short way between unit ones.

    `core.poses.interpolate`, a box at a time, would take longer than reading the scan.
    """
    cosine = (start * end).sum(axis=1, keepdims=True)
    angle = np.maximum(np.arccos(np.minimum(np.abs(cosine), 1)), 1e-6)
    end = np.where(cosine < 0, -end, end)
    return np.asarray(np.sin((1 - share) * angle) * start + np.sin(share * angle) * end)
