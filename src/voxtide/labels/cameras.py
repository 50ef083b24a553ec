"""What a log's cameras add to its labels."""

from collections.abc import Sequence
from functools import lru_cache
from threading import Lock

import numpy as np

from voxtide.core.arrays import I64, U8, Bool
from voxtide.core.errors import VoxtideError
from voxtide.core.frame import Camera
from voxtide.core.kinship import plain
from voxtide.core.occupancy import Occupancy
from voxtide.labels.classes import ClassScheme
from voxtide.labels.image_votes import vote
from voxtide.labels.optics import Optics
from voxtide.labels.picture import Picture
from voxtide.labels.refine import contradicted, count_agreement
from voxtide.labels.visibility import camera_mask
from voxtide.tracking.scan import Scan

_MASKS_KEPT = 32


class Views:
    """The cameras of one log. It decodes one picture of each, and may be shared by threads."""

    def __init__(self, class_names: Sequence[str] = ()) -> None:
        """Take the log's `class_names`, without which nothing is trimmed against the sky."""
        self._sky = tuple(index for index, name in enumerate(class_names) if plain(name) == "sky")
        self._lock = Lock()
        self._known: dict[str, tuple[bytes, Optics]] = {}
        self._picture = lru_cache(_MASKS_KEPT)(self._decode)

    def mask(self, occupancy: Occupancy, cameras: Sequence[Camera]) -> Bool:
        """Return which (X, Y, Z) voxels are observed, and not hidden from every camera."""
        return camera_mask(occupancy, [(camera, self._optics(camera)) for camera in cameras])

    def votes(self, scan: Scan, scheme: ClassScheme) -> U8 | None:
        """Return the (N,) ids, or `NO_VOTE`, that image masks give. None if the frame has none."""
        pictures = self._pictures(scan.frame.cameras)
        return vote(scan, pictures, scheme) if pictures else None

    def trim(self, occupancy: Occupancy, cameras: Sequence[Camera], scheme: ClassScheme) -> I64:
        """Return the flat indices of the occupied voxels that the image masks contradict."""
        if occupancy.semantics is None or not (pictures := self._pictures(cameras)):
            return np.empty(0, np.int64)
        return contradicted(occupancy, pictures, scheme)

    def agreement(
        self, occupancy: Occupancy, cameras: Sequence[Camera], scheme: ClassScheme
    ) -> tuple[int, int]:
        """Return the pixels whose first occupied voxel has their mask's class, and those judged.

        A sample of pixels is judged, less those that have no class or meet no occupied voxel.
        """
        pictures = [] if occupancy.semantics is None else self._pictures(cameras)
        counts = [count_agreement(occupancy, picture, scheme) for picture in pictures]
        return sum(agreeing for agreeing, _ in counts), sum(judged for _, judged in counts)

    def _pictures(self, cameras: Sequence[Camera]) -> list[Picture]:
        return [self._picture(camera) for camera in cameras if camera.mask is not None]

    def _decode(self, camera: Camera) -> Picture:
        assert camera.mask is not None
        optics = self._optics(camera)
        return Picture(camera, optics, optics.fitted(camera.mask()), self._sky)

    def _optics(self, camera: Camera) -> Optics:
        distortion = () if camera.distortion is None else np.ravel(camera.distortion)
        lens = np.r_[camera.intrinsics.ravel(), distortion, camera.fisheye].tobytes()
        with self._lock:
            known_lens, optics = self._known.get(camera.name, (None, None))
            if optics is None or known_lens != lens:
                optics = Optics(camera, _size_of(camera) if optics is None else optics.size)
                self._known[camera.name] = lens, optics
            return optics


def _size_of(camera: Camera) -> tuple[int, int]:
    try:
        rows, columns = camera.image().shape[:2]
    except VoxtideError as error:
        raise VoxtideError(
            f"The first picture of camera {camera.name!r} is needed for its size. {error}"
        ) from None
    return rows, columns
